"""A message in flight: in memory while the worker has room, and on the disk after that."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO

from crmpy.errors import UnavailableError
from crmpy.server.arena import BLOCK, own_arena

# Most mail is no longer than this, and is kept outside the arena.
LONGEST_START = 64 << 10

# Where a piece starts and ends in the arena.
Span = tuple[int, int]


class Spool:
    """Bytes, written once and read any number of times. Only one thread may use spools.

    They lie in `_start`, then in the arena, then in a file. Writing never raises, since a client
    has to be heard out: reading reports what went wrong.
    """

    size = 0
    _start = b""
    _blocks: tuple[int, ...] = ()
    _in_arena = 0
    _file: IO[bytes] | None = None
    _failure = ""

    def write(self, data: bytes) -> None:
        if self.size == len(self._start) and self.size + len(data) <= LONGEST_START:
            self._start += data
            self.size += len(data)
            return
        rest = memoryview(data)
        while rest and (room := self.room()):
            size = min(len(room), len(rest))
            room[:size], rest = rest[:size], rest[size:]
            self.fill(size)
        if rest:
            self._overflow(rest)

    def room(self) -> memoryview | None:
        """Memory for the next bytes, if there is any. `fill` then says how many were put there."""
        arena = own_arena()
        if not (left := len(self._blocks) * BLOCK - self._in_arena):
            if self._file or self._failure or not arena.free:
                return None
            self._blocks, left = (*self._blocks, arena.take()), BLOCK
        end = self._blocks[-1] + BLOCK
        return arena.memory[end - left : end]

    def fill(self, size: int) -> None:
        self._in_arena += size
        self.size += size

    def prepend(self, data: bytes) -> None:
        self._start = data + self._start
        self.size += len(data)

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        if self._failure:
            raise UnavailableError(self._failure)
        end = self.size if end is None else min(end, self.size)
        spans, file = self._spans(start, end), self._file
        in_memory = len(self._start) + self._in_arena
        if piece := self._start[start:end]:
            yield piece
        for first, last in spans:
            if self._failure:  # It was closed meanwhile, so the block may be another message's.
                raise UnavailableError(self._failure)
            yield bytes(own_arena().memory[first:last])
        if file:
            file.flush()
            for at in range(max(start, in_memory), end, BLOCK):
                yield os.pread(file.fileno(), min(BLOCK, end - at), at - in_memory)

    def read(self, end: int | None = None) -> bytes:
        if self.size == len(self._start):
            return self._start[:end]
        return b"".join(self.blocks(0, end))

    def for_helper(self, end: int) -> tuple[Iterable[bytes], int, Sequence[Span]]:
        """Up to `end`: the blocks that must be sent, their size, and the arena's that follow."""
        if self._file or self._failure:
            return self.blocks(0, end), min(end, self.size), ()
        start = self._start[:end]
        return (start,), len(start), self._spans(0, end) if self._blocks else ()

    def close(self) -> None:
        for block in self._blocks:
            own_arena().give_back(block)
        if self._file:
            with suppress(OSError):  # What it failed to write is no longer wanted.
                self._file.close()
        self._start, self._blocks, self._in_arena, self._file = b"", (), 0, None
        self._failure = self._failure or "the message is no longer held"

    def __del__(self) -> None:
        if self._blocks or self._file:
            self.close()

    def _spans(self, start: int, end: int) -> list[Span]:
        start, end = max(0, start - len(self._start)), min(end - len(self._start), self._in_arena)
        return [
            (block + max(0, start - at), block + min(BLOCK, end - at))
            for at, block in zip(range(0, end, BLOCK), self._blocks, strict=False)
            if start < min(at + BLOCK, end)
        ]

    def _overflow(self, data: memoryview) -> None:
        self.size += len(data)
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
