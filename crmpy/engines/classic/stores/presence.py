"""A Bloom filter over a bucket table, which spares bulk classifying most of its probing.

Most of a text's features are not in the table, and probing for those takes longest. The filter
fits in the processor's cache, and is built only after enough lookups to repay the scan.
"""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.native import const_u32s, index, u32, u32s, u64, u64s


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _mixed(hash_word: u32) -> u64:
    return hash_word * cython.cast(u64, 0x9E3779B97F4A7C15)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _two_bits(mixed: u64) -> u64:
    one: u64 = 1
    return one << (mixed >> 20 & 63) | one << (mixed >> 26 & 63)


class Presence:
    """For a table whose buckets are `width` bytes, and begin with the low half of h1."""

    def __init__(self, buckets: memoryview, width: index) -> None:
        self._words = buckets.cast("B").cast("I")
        self._stride: index = width // 4
        self.places: u32s = memoryview(bytearray(4)).cast("I")
        self.forget()

    def forget(self) -> None:
        """The table is about to change."""
        self._version: object = None
        self._asked: index = 0
        self._shift: u64 = 0

    def sift(self, features: Features, version: object) -> index:
        """List in `places` the features that may be in the table, and count them.

        `version` is something that any program's learning changes, or None if there is no such
        thing, and so no filter.
        """
        count: index = features.count
        if count >= len(self.places):
            self.places = memoryview(bytearray(8 * count + 8)).cast("I")
        if version is None or version != self._version:
            self.forget()
            self._version = version
        elif not self._shift and 2 * self._asked * self._stride > len(self._words):
            self._scan()
        self._asked += count
        places: u32s = self.places
        at: index
        if not self._shift:
            for at in range(count):
                places[at] = at
            return count
        h1: u64s = features.h1
        bits: u64s = self._bits
        shift: u64 = self._shift
        kept: index = 0
        for at in range(count):
            mixed: u64 = _mixed(h1[at])
            places[kept] = at
            kept += not (_two_bits(mixed) & ~bits[mixed >> shift])
        return kept

    def _scan(self) -> None:
        words: const_u32s = self._words
        stride: index = self._stride
        used: index = 0
        slot: index
        for slot in range(len(words) // stride):
            used += words[slot * stride] != 0
        # From 8 to 16 bits for each bucket in use.
        power: index = max(int(used // 8).bit_length(), 1)
        bits: u64s = memoryview(bytearray(8 << power)).cast("Q")
        for slot in range(len(words) // stride):
            mixed: u64 = _mixed(words[slot * stride])
            bits[mixed >> (64 - power)] |= _two_bits(mixed)
        self._bits: u64s = bits
        self._shift = 64 - power
