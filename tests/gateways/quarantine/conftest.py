from tests.gateways.server.conftest import db, hop, trained  # noqa: F401
