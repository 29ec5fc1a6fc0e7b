"""Finding and hashing the words of a text."""

import cython
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.native import const_u8p, index, u8, u8s, u32s, u64, u64s

LONGEST_WORD = cython.declare(index, 40)
LONGEST_PUNCTUATION = cython.declare(index, 3)

# Letters and digits in lower case, and 0 for everything else.
LETTERS = bytes(
    [byte if byte > 127 else ord(chr(byte).lower()) * chr(byte).isalnum() for byte in range(256)]
)


BLANK = cython.declare(u8, 0)
LETTER = cython.declare(u8, 1)
_KINDS = bytes([1 if LETTERS[byte] else 2 * (byte > 32) for byte in range(256)])
_LOWER = bytes([LETTERS[byte] or byte for byte in range(256)])


class Words:
    """After `split`, word i, for i below `count`, is `text[starts[i]:ends[i]]`."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._tables = _KINDS + _LOWER
        self.count: index = 0
        self._reserve(1024)

    def _reserve(self, size: index) -> None:
        self._lower: u8s = bytearray(size + 16)
        self.hashes: u64s = memoryview(bytearray(8 * size)).cast("Q")
        self.starts: u32s = memoryview(bytearray(4 * size + 4)).cast("I")
        self.ends: u32s = memoryview(bytearray(4 * size + 4)).cast("I")

    def split(self, text: const_u8p, size: index, punctuation: cython.bint) -> None:
        """`text` must outlive the use of its words."""
        if size > len(self.hashes):
            self._reserve(size + size // 2)
        self.text: const_u8p = text
        kinds: const_u8p = self._tables
        lower = cython.address(self._lower[0])
        starts, ends = cython.address(self.starts[0]), cython.address(self.ends[0])
        # Neither loop branches on the text: first where each run of one kind starts, then which
        # runs are words.
        runs: index = 0
        previous: u8 = BLANK
        at: index
        for at in range(size):
            byte: u8 = text[at]
            kind: u8 = kinds[byte]
            lower[at] = kinds[256 + byte]
            starts[runs] = at
            runs += kind != previous
            previous = kind
        starts[runs] = size
        count: index = 0
        for at in range(runs):
            start: index = starts[at]
            kind = kinds[text[start]]
            longest: index = LONGEST_PUNCTUATION + (kind == LETTER) * (
                LONGEST_WORD - LONGEST_PUNCTUATION
            )
            ends[count] = min(cython.cast(index, starts[at + 1]), start + longest)
            starts[count] = start
            count += (kind == LETTER) | ((kind != BLANK) & punctuation)
        self.count = count
        self._scheme.hash_words(lower, starts, ends, count, cython.address(self.hashes[0]))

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
