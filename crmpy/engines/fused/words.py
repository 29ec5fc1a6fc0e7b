"""Finding and hashing the words of a text."""

import cython
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.native import const_u8p, index, trailing_zeros, u8, u8s, u32s, u64, u64s
from cython.cimports.libc.string import memcpy, memset

LONGEST_WORD = cython.declare(index, 40)
LONGEST_PUNCTUATION = cython.declare(index, 3)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_letter(byte: u8) -> u8:
    """Or a digit, or any byte beyond ASCII."""
    is_digit: u8 = cython.cast(u8, byte - 48) < 10
    return (cython.cast(u8, (byte | 32) - 97) < 26) | is_digit | (byte > 127)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _lowest_bits(eight: u64) -> u64:
    """The lowest bit of each of eight little-endian bytes, gathered into one byte."""
    ones: u64 = 0x0101010101010101
    return (eight & ones) * cython.cast(u64, 0x0102040810204080) >> 56


# Letters and digits in lower case, and 0 for everything else.
LETTERS = bytes([byte * _is_letter(byte) for byte in range(256)]).lower()


class Words:
    """After `split`, word i, for i below `count`, is `text[starts[i]:ends[i]]`."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self.count: index = 0
        self._reserve(1024)

    def _reserve(self, size: index) -> None:
        self._lower: u8s = bytearray(size + 16)
        # For each byte: 1 in a word, 2 in punctuation that counts, and otherwise 0.
        self._kinds: u8s = bytearray(size + 64)
        self.hashes: u64s = memoryview(bytearray(8 * size)).cast("Q")
        self.starts: u32s = memoryview(bytearray(4 * size + 4)).cast("I")
        self.ends: u32s = memoryview(bytearray(4 * size + 4)).cast("I")

    def split(self, text: const_u8p, size: index, punctuation: cython.bint) -> None:
        """`text` must outlive the use of its words."""
        if size > len(self.hashes):
            self._reserve(size + size // 2)
        self.text: const_u8p = text
        lower, kinds = cython.address(self._lower[0]), cython.address(self._kinds[0])
        starts, ends = cython.address(self.starts[0]), cython.address(self.ends[0])
        last_blank: u8 = 32 if punctuation else 255
        at: index
        # With no branch and no table, the compiler does 16 bytes at a time.
        for at in range(size):
            byte: u8 = text[at]
            is_letter: u8 = _is_letter(byte)
            lower[at] = byte + 32 * (cython.cast(u8, byte - 65) < 26)
            kinds[at] = is_letter + 2 * ((byte > last_blank) & (is_letter ^ 1))
        memset(kinds + size, 0, 64)
        count: index = self._find_runs(size)
        longest: index = LONGEST_WORD
        shorter_by: index = LONGEST_WORD - LONGEST_PUNCTUATION
        for at in range(count):
            limit: index = starts[at] + longest - shorter_by * (kinds[starts[at]] >> 1)
            ends[at] = min(cython.cast(index, ends[at]), limit)
        self.count = count
        self._scheme.hash_words(lower, starts, ends, count, cython.address(self.hashes[0]))

    def _find_runs(self, size: index) -> index:
        """Fill `starts` and `ends` with the runs of each kind, from masks of 64 bytes at a time."""
        starts, ends = cython.address(self.starts[0]), cython.address(self.ends[0])
        kinds = cython.address(self._kinds[0])
        started: index = 0
        ended: index = 0
        letters: u64 = 0
        marks: u64 = 0
        eight: u64 = 0
        block: index
        at: index
        for block in range(0, size + 1, 64):
            after_letter: u64 = letters >> 63
            after_mark: u64 = marks >> 63
            letters = marks = 0
            for at in range(8):
                memcpy(cython.address(eight), kinds + block + 8 * at, 8)
                letters |= _lowest_bits(eight) << 8 * at
                marks |= _lowest_bits(eight >> 1) << 8 * at
            after_letter |= letters << 1
            after_mark |= marks << 1
            edges: u64 = letters & ~after_letter | marks & ~after_mark
            while edges:
                starts[started] = block + trailing_zeros(edges)
                started += 1
                edges &= edges - 1
            edges = after_letter & ~letters | after_mark & ~marks
            while edges:
                ends[ended] = block + trailing_zeros(edges)
                ended += 1
                edges &= edges - 1
        return started

    def has(self, word_hash: u64) -> cython.bint:
        found: cython.bint = False
        at: index
        for at in range(self.count):
            found |= self.hashes[at] == word_hash
        return found

    def first_from(self, offset: index) -> index:
        """The first word that starts at `offset` or later, or `count` if none does."""
        low: index = 0
        high: index = self.count
        while low < high:
            middle: index = (low + high) >> 1
            if self.starts[middle] < offset:
                low = middle + 1
            else:
                high = middle
        return low
