"""Finding and hashing the words of a text."""

import cython
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.native import const_u8p, index, trailing_zeros, u8, u8s, u32s, u64, u64s
from cython.cimports.libc.string import memcpy

LONGEST_WORD = cython.declare(index, 40)
LONGEST_PUNCTUATION = cython.declare(index, 3)
SPACE = cython.declare(u8, 32)

# Letters and digits in lower case, and 0 for everything else.
LETTERS = bytes(
    [byte if byte > 127 else ord(chr(byte).lower()) * chr(byte).isalnum() for byte in range(256)]
)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _length_to_zero(text: const_u8p) -> index:
    """As strlen, but inline, and with no branch to mispredict for most words."""
    ones: u64 = 0x0101010101010101
    eight: u64 = 0
    length: index = 0
    while True:
        memcpy(cython.address(eight), text + length, 8)
        zeros: u64 = (eight - ones) & ~eight & 128 * ones
        if zeros:
            return length + (trailing_zeros(zeros) >> 3)
        length += 8


class Words:
    """After `split`, word i, for i below `count`, is `text[starts[i]:ends[i]]`."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._letters = LETTERS
        self.count: index = 0
        self._reserve(1024)

    def _reserve(self, size: index) -> None:
        self._lower: u8s = bytearray(size + 8)
        self.hashes: u64s = memoryview(bytearray(8 * size)).cast("Q")
        self.starts: u32s = memoryview(bytearray(4 * size)).cast("I")
        self.ends: u32s = memoryview(bytearray(4 * size)).cast("I")

    def split(self, text: const_u8p, size: index, punctuation: cython.bint) -> None:
        """`text` must outlive the use of its words."""
        if size > len(self.starts):
            self._reserve(size + size // 2)
        self.text: const_u8p = text
        letters: const_u8p = self._letters
        lower = cython.address(self._lower[0])
        hashes = cython.address(self.hashes[0])
        starts, ends = cython.address(self.starts[0]), cython.address(self.ends[0])
        at: index
        for at in range(size):
            lower[at] = letters[text[at]]
        lower[size] = 0
        count: index = 0
        at = 0
        while at < size:
            start: index = at
            length: index = 0
            if lower[at]:
                at += _length_to_zero(lower + at)
                length = min(at - start, LONGEST_WORD)
                hashes[count] = self._scheme.token(lower + start, length)
            elif punctuation and text[at] > SPACE:
                while at < size and text[at] > SPACE and not lower[at]:
                    at += 1
                length = min(at - start, LONGEST_PUNCTUATION)
                hashes[count] = self._scheme.token(cython.address(text[start]), length)
            else:
                at += 1
                continue
            starts[count] = start
            ends[count] = start + length
            count += 1
            at += at < size and text[at] == SPACE
        self.count = count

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
