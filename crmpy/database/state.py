"""The small file that lets a reader trust the mapped files without opening the ledger.

A writer rewrites it before and after it touches them, and each version begins differently, so a
reader that sees the same first bytes before and after scoring saw no write. It holds nothing
that the ledger cannot give again.
"""

from __future__ import annotations

import fcntl
import os
import time
from types import SimpleNamespace

from crmpy.checksummed import CHECKSUM_SIZE, pack, unpack
from crmpy.database.files import Stamp, replace_file, stamp
from crmpy.database.location import LEDGER
from crmpy.settings import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Of the ledger, and so of this file: a release that cannot read the one must not trust the other.
FORMAT = 3
STATE = "state"
_FIRST_LINES = {number: b"crmpy state %d\n" % number for number in range(FORMAT, 0, -1)}
MARK_SIZE = len(_FIRST_LINES[FORMAT]) + CHECKSUM_SIZE
_SIZE = 4096  # One block, which it takes up anyway.
# How long a commit waits for `hold_commits`. It is reached only if that reader is stopped.
LONGEST_HOLD_SECONDS = 10

# The mapped files are being written; are written but maybe not on disk; are on disk.
PUBLISHING, UNSYNCED, SYNCED = range(3)


class Head(SimpleNamespace):
    """What the ledger's last commit says of the whole database."""

    made_with: dict[str, Any]
    files: dict[str, list[int]]  # Size and digest, by name.
    format = 1
    sequence = 0
    spam = 0
    ham = 0
    spam_unlisted = 0  # Counted above, but too old for the ledger to know their identities.
    ham_unlisted = 0
    trained_at = 0.0
    layer = False  # One user's, over a shared database.
    adopted = False  # The files hold training that the ledger never saw.
    replacing = False  # A rebuild, restore or upgrade has yet to put its files in place.
    has_shared_reports = False  # Or once had. Until then, users' training need not look.
    position: str | None = None  # In a fleet's stream.
    kept_spam_bytes = 0
    kept_ham_bytes = 0
    patch_bytes = 0

    @property
    def recipe(self) -> Recipe:
        return Recipe(**self.made_with)

    def trained(self, spam: bool) -> int:
        return self.spam if spam else self.ham


class StateFile:
    def __init__(self, mark: bytes, phase: int, head: Head, stamps: dict[str, Stamp]) -> None:
        self.mark = mark
        self.phase = phase
        self.head = head
        self.stamps = stamps

    def touched(self, directory: str) -> set[str]:
        """The files that were written after this state was."""
        now = stamps_of(directory, self.head)
        return {name for name, then in self.stamps.items() if now[name] != then}


def stamps_of(directory: str, head: Head) -> dict[str, Stamp]:
    return {name: stamp(os.path.join(directory, name)) for name in (LEDGER, *head.files)}


def parse_state(data: bytes) -> StateFile | None:
    """None if it is damaged, half written or a later release's."""
    for first_line in _FIRST_LINES.values():
        if parts := unpack(first_line, data):
            phase, head, stamps, _ = parts
            return StateFile(data[:MARK_SIZE], phase, Head(**head), stamps)
    return None


def read_state(directory: str) -> StateFile | None:
    try:
        with open(os.path.join(directory, STATE), "rb", buffering=0) as file:
            return parse_state(file.read())
    except FileNotFoundError:
        return None


def write_state(directory: str, phase: int, head: Head) -> StateFile:
    """In place, because readers keep the file open, and padded, so a full disk cannot stop it."""
    stamps = stamps_of(directory, head)
    packed = pack(_FIRST_LINES[head.format], (phase, vars(head), stamps, os.urandom(8)))
    path = os.path.join(directory, STATE)
    data = packed.ljust(max(_SIZE, stamp(path)[1]), b"\0")
    try:
        with open(path, "r+b") as file:
            give_up = time.monotonic() + LONGEST_HOLD_SECONDS
            while not _lock(file.fileno(), fcntl.LOCK_EX) and time.monotonic() < give_up:
                time.sleep(0.001)
            file.write(data)
    except FileNotFoundError:
        replace_file(path, data)
    return StateFile(packed[:MARK_SIZE], phase, head, stamps)


def _lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class hold_commits:
    """Makes writers wait before they touch these directories' files. It never waits itself.

    A reader does this only to repeat a score that a commit interrupted. No commit happens while
    the writer waits, so no new holds begin and the writer cannot starve.
    """

    def __init__(self, directories: list[str]) -> None:
        self._directories = directories
        self._held: list[int] = []

    def __enter__(self) -> None:
        for directory in self._directories:
            try:
                self._held.append(os.open(os.path.join(directory, STATE), os.O_RDONLY))
                _lock(self._held[-1], fcntl.LOCK_SH)
            except OSError:
                pass  # The answer is checked afterwards anyway.

    def __exit__(self, *_: object) -> None:
        while self._held:
            os.close(self._held.pop())
