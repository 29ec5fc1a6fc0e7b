import pytest

from crmpy import Filter
from tests.accounts.mock_server import clock, each_provider, mock_server  # noqa: F401
from tests.letters import SMALL
from tests.watch.conftest import dovecot, imap, maildir  # noqa: F401


@pytest.fixture
def db(tmp_path):
    """With small files, since every run makes several models of the same kind."""
    Filter.create(tmp_path / "db", SMALL["fused"]).close()
    return tmp_path / "db"
