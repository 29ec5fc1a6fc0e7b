import pytest

from crmpy.quarantine.release_settings import ReleaseSettings, remember
from tests.server.conftest import db, hop, open_folder, serve, trained  # noqa: F401
from tests.web.support import BOB, keep_history


@pytest.fixture
def site(db, hop, tmp_path):  # noqa: F811
    """A database with a history, an alias, and a quarantine whose next hop is `hop`."""
    keep_history(db)
    with (db / "crmpy.toml").open("a") as settings:
        settings.write(f'[aliases]\n"{BOB}" = ["sales@example.org"]\n')
    remember(str(db), site := ReleaseSettings(str(tmp_path / "held"), str(hop.port)))
    return site
