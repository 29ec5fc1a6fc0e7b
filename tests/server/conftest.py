import itertools
import shutil
import tempfile
from pathlib import Path

import pytest

from crmpy import Filter, Lesson
from tests.server.mail import made_up
from tests.server.support import NextHop, Server
from tests.servers import make_certificate


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A database that tests must not change."""
    folder = tmp_path_factory.mktemp("serve") / "db"
    with Filter.open(folder) as spam_filter:
        spam_filter.submit(Lesson(made_up(it, n), it) for n in range(60) for it in (True, False))
    return folder


@pytest.fixture
def db(trained, tmp_path):
    return shutil.copytree(
        trained, tmp_path / "db", ignore=shutil.ignore_patterns("socket", "servers")
    )


@pytest.fixture
def serve(trained, tmp_path):
    """serve(*options) starts a server. Afterwards its log must show no fault of its own."""
    servers, numbers = [], itertools.count()

    def start(*arguments, db=trained, **options):
        log_path = tmp_path / f"serve-{next(numbers)}.log"
        servers.append(Server(["--db", db, *arguments], log_path, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
    for server in servers:
        for fault in ("Traceback", "internal error", "worker failed", "Warning"):
            assert fault not in server.log, server.log[-3000:]


@pytest.fixture
def hop():
    next_hop = NextHop()
    yield next_hop
    next_hop.stop()


@pytest.fixture
def open_folder():
    """Unlike tmp_path, one that a server's own accounts can enter, with room for socket names."""
    with tempfile.TemporaryDirectory(prefix="crmpy-test-") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))
