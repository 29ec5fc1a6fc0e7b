import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from crmpy.errors import UnavailableError
from tests import faults
from tests.support import NOBODY, ROOT, unavailable

sys.path.insert(0, str(ROOT / "scripts"))

from benchmarks.harness.corpora import corpus_folder

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The commands under test are the ones installed beside this Python.
os.environ["PATH"] = os.pathsep.join(
    [str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"]
)


@pytest.fixture(autouse=True)
def private_default_database(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data-home"))
    monkeypatch.delenv("CRMPY_DB", raising=False)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """corpus("spamassassin") is that public corpus's folder. See corpora/README.md."""
    scratch = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        scratch = scratch.parent

    def folder(name):
        with FileLock(scratch / "corpora.lock"):
            try:
                return corpus_folder(name, scratch)
            except UnavailableError as error:
                unavailable(str(error))

    return folder


@pytest.fixture(scope="session")
def real_mail(corpus):
    """The SpamAssassin corpus as (message, is_spam) pairs, in a fixed shuffled order."""
    index = corpus("spamassassin") / "full" / "index"
    lines = [line.split() for line in index.read_text().splitlines()]
    random.Random(1).shuffle(lines)
    return [((index.parent / name).read_bytes(), label == "spam") for label, name in lines]


@pytest.fixture
def open_folder():
    """A folder whose group is the one that `as_nobody` runs in."""
    if os.geteuid():
        unavailable("acting as a second account needs root")
    with tempfile.TemporaryDirectory() as name:
        os.chown(name, -1, NOBODY)
        yield Path(name)


@pytest.fixture
def faulty_classifier(tmp_path, monkeypatch):
    """See tests/faults.py."""
    faults.inject(monkeypatch.setattr)
    for name, value in faults.environment(tmp_path / "injected").items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def background(tmp_path):
    """Starts a crmpy command, whose output gathers in its `log`."""
    started = []

    def start(*arguments):
        log = tmp_path / f"background{len(started)}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(["crmpy", *map(str, arguments)], stdout=file, stderr=file)
        process.log = log
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()
        assert "Traceback" not in process.log.read_text(), process.log.read_text()
