import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from crmpy import Filter
from tests.accounts.mock_server import clock, each_provider, mock_server  # noqa: F401
from tests.servers import PASSWORD, Dovecot
from tests.watch.mailboxes import FOLDERS, ImapReader, MaildirReader
from tests.watch.scans import Watch


@contextmanager
def running_dovecot(extra=""):
    # Dovecot drops root, so it cannot reach into pytest's private folders.
    # On a disk, its syncing would take most of these tests' time.
    with tempfile.TemporaryDirectory(
        dir="/dev/shm" if Path("/dev/shm").is_dir() else None
    ) as folder:
        Path(folder).chmod(0o755)
        server = Dovecot(Path(folder), extra)
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def dovecot():
    with running_dovecot() as server:
        yield server


def with_usual_folders(reader):
    for folder in FOLDERS:
        reader.create(folder)
    return reader


@pytest.fixture
def imap(dovecot, monkeypatch):
    monkeypatch.setenv("CRMPY_IMAP_PASSWORD", PASSWORD)
    reader = with_usual_folders(ImapReader(dovecot))
    yield reader
    reader.client.shutdown()


@pytest.fixture
def maildir(tmp_path):
    return with_usual_folders(MaildirReader(tmp_path / "Maildir"))


@pytest.fixture(params=["maildir", "imap"])
def box(request):
    return request.getfixturevalue(request.param)


only_maildir = pytest.mark.parametrize("box", ["maildir"], indirect=True)


@pytest.fixture
def watch(box, tmp_path):
    with Filter.open(tmp_path / "db") as spam_filter:
        yield Watch(box, spam_filter)
