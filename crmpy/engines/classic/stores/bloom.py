"""A Bloom filter over bucket tables, which spares bulk classifying most of its probing.

Most of a text's features are not in a table, and probing for those takes longest. The filter fits
in the processor's cache, and lets about 3% of them through.
"""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.native import const_u32s, index, u8p, u32, u64, u64p, u64s


@cython.cfunc
def _table_of_patterns() -> bytes:
    """Words with three scattered bits. Looking one up is quicker than shifting bits into place."""
    table = bytearray(8 * 1024)
    words = cython.cast(u64p, cython.cast("char *", table))
    one: u64 = 1
    at: index
    for at in range(1024):
        words[at] = one << at % 32 | one << 32 + at // 32 | one << (at * 37 + at // 32 * 11) % 64
    return bytes(table)


_PATTERNS = cython.declare(bytes, _table_of_patterns())


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _mixed(hash_word: u32) -> u64:
    return hash_word * cython.cast(u64, 0x9E3779B97F4A7C15)


class BloomFilter:
    """Of the low 32 bits of h1, with 8 to 16 bits for each of so many `keys`."""

    def __init__(self, keys: int) -> None:
        power = max((keys // 8).bit_length(), 1)
        self._words: u64s = memoryview(bytearray(8 << power)).cast("Q")
        self._shift: u64 = 64 - power

    def add_table(self, table: const_u32s, stride: index) -> None:
        """Each bucket is `stride` words, and begins with h1."""
        patterns = cython.cast(u64p, cython.cast("char *", _PATTERNS))
        words: u64p = cython.address(self._words[0])
        shift: u64 = self._shift
        slot: index
        for slot in range(len(table) // stride):
            mixed: u64 = _mixed(table[slot * stride])
            words[mixed >> shift] |= patterns[cython.cast(u32, mixed) >> 22]

    def sift(self, features: Features, flags: u8p) -> cython.void:
        """Clear the flags of the features that are in none of the tables."""
        patterns = cython.cast(u64p, cython.cast("char *", _PATTERNS))
        words: u64p = cython.address(self._words[0])
        h1: u64p = cython.address(features.h1[0])
        shift: u64 = self._shift
        at: index
        for at in range(features.count):
            mixed: u64 = _mixed(h1[at])
            flags[at] &= not (patterns[cython.cast(u32, mixed) >> 22] & ~words[mixed >> shift])
