"""The entries that this host sent lately, kept in case the server loses them."""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from crmpy.database.files import make_subfolder, remove, replace_file
from crmpy.fleet.entries import EntryId

# A server that is restored from its nightly save lacks up to a day.
KEPT_SECONDS = 24 * 3600
# As much as the stream holds by default.
KEPT_BYTES = 64 << 20


class SentEntry(NamedTuple):
    """The fields of a file's name, so that pruning need not open it."""

    time_ns: int
    epoch: int
    number: int
    token: int
    size: int


class Outbox:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        make_subfolder(folder)

    def _path(self, sent: SentEntry) -> str:
        return os.path.join(self._folder, "-".join(map(str, sent)))

    def _oldest_first(self) -> list[SentEntry]:
        names = [name.split("-") for name in os.listdir(self._folder)]
        whole = (name for name in names if len(name) == 5 and all(map(str.isdecimal, name)))
        return sorted(SentEntry(*map(int, name)) for name in whole)

    def add(self, epoch: int, entry: EntryId, payload: bytes) -> None:
        replace_file(self._path(SentEntry(time.time_ns(), epoch, *entry, len(payload))), payload)

    def entries(self, epoch: int) -> Iterator[tuple[EntryId, bytes]]:
        for sent in self._oldest_first():
            if sent.epoch == epoch:
                with open(self._path(sent), "rb") as file:
                    yield EntryId(sent.number, sent.token), file.read()

    def prune(self) -> None:
        """Drop old entries. Call it only after a catch-up has shown that the server lost none."""
        kept = self._oldest_first()
        size = sum(sent.size for sent in kept)
        for sent in kept:
            if size <= KEPT_BYTES and time.time() - sent.time_ns / 1e9 < KEPT_SECONDS:
                break
            remove(self._path(sent))
            size -= sent.size
        # What a crash left half written.
        for name in os.listdir(self._folder):
            if name.startswith("."):
                remove(os.path.join(self._folder, name))
