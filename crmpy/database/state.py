"""The small file that lets a reader trust the mapped files without opening the ledger.

A writer rewrites it before and after it touches them, and each version begins differently, so a
reader that sees the same first bytes before and after scoring saw no write. It holds nothing
that the ledger cannot give again.
"""

from __future__ import annotations

import os
from types import SimpleNamespace

from crmpy.checksummed import CHECKSUM_SIZE, pack, unpack
from crmpy.database.files import Stamp, replace_file, stamp
from crmpy.database.location import LEDGER
from crmpy.settings import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STATE = "state"
_MAGIC = b"crmpy state 1\n"
MARK_SIZE = len(_MAGIC) + CHECKSUM_SIZE
_SIZE = 4096

# The mapped files are being written; are written but maybe not on disk; are on disk.
PUBLISHING, UNSYNCED, SYNCED = range(3)


class Head(SimpleNamespace):
    """What the ledger's last commit says of the whole database."""

    made_with: dict[str, Any]
    files: dict[str, list[int]]  # Size and digest, by name.
    sequence = 0
    spam = 0
    ham = 0
    trained_at = 0.0
    layer = False  # One user's, over a shared database.
    adopted = False  # The files hold training that the ledger never saw.
    replacing = False  # A rebuild or restore has yet to put its files in place.
    position: str | None = None  # In a fleet's stream.
    kept_spam_bytes = 0
    kept_ham_bytes = 0
    patch_bytes = 0

    @property
    def recipe(self) -> Recipe:
        return Recipe(**self.made_with)


class State:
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


def parse_state(data: bytes) -> State | None:
    """None if it is damaged, half written or another version's."""
    if not (parts := unpack(_MAGIC, data)):
        return None
    phase, head, stamps, _ = parts
    return State(data[:MARK_SIZE], phase, Head(**head), stamps)


def read_state(directory: str) -> State | None:
    try:
        with open(os.path.join(directory, STATE), "rb", buffering=0) as file:
            return parse_state(file.read())
    except FileNotFoundError:
        return None


def write_state(directory: str, phase: int, head: Head) -> State:
    """In place, because readers keep the file open, and padded, so a full disk cannot stop it."""
    stamps = stamps_of(directory, head)
    packed = pack(_MAGIC, (phase, vars(head), stamps, os.urandom(8)))
    path = os.path.join(directory, STATE)
    data = packed.ljust(max(_SIZE, stamp(path)[1]), b"\0")
    try:
        with open(path, "r+b") as file:
            file.write(data)
    except FileNotFoundError:
        replace_file(path, data)
    return State(packed[:MARK_SIZE], phase, head, stamps)
