"""The corpora as lists of messages, and filters trained on them."""

import random
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import Bench
from crmpy import Lesson
from crmpy.database.memory import MemoryDatabase
from crmpy.lab.corpus import read_corpus
from crmpy.settings import Settings
from crmpy.verdict import SPAM

Mail = list[tuple[bytes, bool]]

LISTS = ("list-driverdev", "list-erofs", "list-nvdimm")
OLD = ("spamassassin", "enron1", "enron2", "enron3")
GOOD_KINDS = ("notices", "newsletters", "templates", "bounces")


def labelled(bench: Bench, name: str, seed: int | None) -> Mail:
    mail = [(item.message, item.spam) for item in read_corpus(bench.corpus(name)).in_order(seed)]
    return mail[:: 1 + 9 * bench.quick]


def _files(bench: Bench, folder: Path) -> list[bytes]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [path.read_bytes() for path in paths[:: 1 + 9 * bench.quick]]


def good_mail(bench: Bench) -> dict[str, list[bytes]]:
    return {kind: _files(bench, bench.corpus("good-mail") / kind) for kind in GOOD_KINDS}


def recent_spam(bench: Bench) -> list[bytes]:
    folders = (bench.corpus(name) / "data" for name in ("modern-spam", "recent-spam"))
    return [message for folder in folders for message in _files(bench, folder)]


def shuffled_files(bench: Bench, *corpora: str) -> list[bytes]:
    """The messages of corpora that have no index, in a fixed order."""
    found = (path for corpus in corpora for path in bench.corpus(corpus).glob("*/*"))
    paths = sorted(path for path in found if path.parent.name != "licences")
    random.Random(1).shuffle(paths)
    return [path.read_bytes() for path in paths]


def of_class(mail: Mail, spam: bool) -> list[bytes]:
    return [message for message, label in mail if label == spam]


def trained(mail: Mail, database: MemoryDatabase | None = None) -> MemoryDatabase:
    database = database or MemoryDatabase(Settings())
    database.submit(Lesson(message, spam) for message, spam in mail)
    return database


def junked(database: MemoryDatabase, messages: Sequence[bytes]) -> float:
    """The share that is marked spam."""
    count = sum(database.classify(message).label == SPAM for message in messages)
    return count / (len(messages) or 1)
