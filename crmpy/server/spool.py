"""A message in flight: in memory while the worker has room, and on the disk after that."""

import os
import tempfile
from collections.abc import Iterator
from typing import IO, ClassVar

from crmpy.errors import UnavailableError

BLOCK = 256 << 10
# What one worker's messages may take in all, beyond their first blocks.
MEMORY_FOR_MAIL = 128 << 20
# Smaller pieces are joined, so that a client that trickles costs no more than its bytes.
SMALLEST_PIECE = 4096


class Spool:
    """Bytes, written once and read any number of times. Only one thread may use spools.

    Writing never raises, since a client has to be heard out: reading reports what went wrong.
    """

    __slots__ = ("_counted", "_failure", "_file", "_in_memory", "_pieces", "size")
    _room: ClassVar[int] = MEMORY_FOR_MAIL

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._file: IO[bytes] | None = None
        self._failure = ""
        self._in_memory = self._counted = self.size = 0

    def write(self, data: bytes) -> None:
        self.size += len(data)
        if self.size > BLOCK:
            if not self.is_in_memory or len(data) > Spool._room:
                return self._overflow(data)
            Spool._room -= len(data)
            self._counted += len(data)
        self._in_memory += len(data)
        if self._pieces and len(self._pieces[-1]) + len(data) < SMALLEST_PIECE:
            self._pieces[-1] += data
        else:
            self._pieces.append(data)

    def prepend(self, data: bytes) -> None:
        self._pieces.insert(0, data)
        self._in_memory += len(data)
        self.size += len(data)

    @property
    def is_in_memory(self) -> bool:
        return not (self._file or self._failure)

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        if self._failure:
            raise UnavailableError(self._failure)
        end = self.size if end is None else min(end, self.size)
        at = 0
        for piece in self._pieces:
            if at >= end:
                return
            if at + len(piece) > start:
                yield piece[max(0, start - at) : end - at]
            at += len(piece)
        if self._file:
            self._file.flush()
            for at in range(max(start, self._in_memory), end, BLOCK):
                yield os.pread(self._file.fileno(), min(BLOCK, end - at), at - self._in_memory)

    def read(self, end: int | None = None) -> bytes:
        if len(self._pieces) == 1 and self._in_memory == self.size:
            return self._pieces[0][:end]
        return b"".join(self.blocks(0, end))

    def close(self) -> None:
        Spool._room += self._counted
        self._counted = 0
        self._pieces = []
        if self._file:
            file, self._file = self._file, None
            try:
                file.close()
            except OSError:
                pass  # What it failed to write is no longer wanted.
        self._failure = self._failure or "the message is no longer held"

    __del__ = close

    def _overflow(self, data: bytes) -> None:
        if not self._failure:
            # /tmp is often memory.
            folder = os.environ.get("TMPDIR") or "/var/tmp"
            try:
                self._file = self._file or tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
                self._file.write(data)
            except OSError as error:
                self._failure = f"cannot spool to {folder}: {error.strerror}"
                self.close()


def keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc keeps memory for the next large message.

    Giving it back and faulting it in again takes longer than judging the message.
    """
    bytes(30 << 20)
