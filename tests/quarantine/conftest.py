from tests.server.conftest import db, hop, trained  # noqa: F401
