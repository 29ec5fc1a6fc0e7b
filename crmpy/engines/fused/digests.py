"""A fixed-size table from digests to one bit. When a row is full, its oldest entry goes.

A row is sixteen 32-bit entries, newest first: 31 bits of the digest, then the bit. Zero is free.
"""

import cython
from cython.cimports.crmpy.native import const_u32s, index, u32, u32s, u64
from cython.cimports.libc.string import memmove

ABSENT = -1
ROW = cython.declare(index, 16)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _check(digest: u64) -> u32:
    check: u32 = digest << 1
    return check if check else 2


class DigestTable:
    def __init__(self, buffer: memoryview) -> None:
        self._buffer = buffer.cast("I")
        self._entries: const_u32s = self._buffer

    def _row(self, digest: u64) -> index:
        rows: u64 = len(self._entries) // ROW
        return (digest >> 31) % rows * ROW

    def _find(self, digest: u64) -> index:
        row: index = self._row(digest)
        at: index
        for at in range(row, row + ROW):
            if self._entries[at] >> 1 == _check(digest) >> 1:
                return at
        return -1

    def get(self, digest: u64) -> index:
        """0, 1 or ABSENT."""
        at: index = self._find(digest)
        return at if at < 0 else cython.cast(index, self._entries[at] & 1)

    def put(self, digest: u64, flag: cython.bint) -> None:
        self.remove(digest)
        entries: u32s = self._buffer
        row = cython.address(entries[self._row(digest)])
        memmove(row + 1, row, 4 * (ROW - 1))
        row[0] = _check(digest) | flag

    def remove(self, digest: u64) -> None:
        at: index = self._find(digest)
        if at >= 0:
            entries: u32s = self._buffer
            last: index = self._row(digest) + ROW - 1
            found = cython.address(entries[at])
            memmove(found, found + 1, 4 * (last - at))
            entries[last] = 0
