"""Collecting the distinct features of one message: words, pairs of words and runs of bytes."""

import cython
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.native import (
    const_u8p,
    index,
    trailing_zeros,
    u8,
    u8s,
    u32,
    u32s,
    u64,
    u64s,
)
from cython.cimports.libc.string import memcpy, memset

MOST_FEATURES = 1524
SEEN = cython.declare(u32, 8192)
MOST_WORDS = cython.declare(index, 4096)
LONGEST_TEXT = cython.declare(index, 8192)
LONGEST_WORD = cython.declare(index, 40)
LONGEST_PUNCTUATION = cython.declare(index, 3)
SPACE = cython.declare(u8, 32)
GOLDEN = cython.declare(u64, 0x9E3779B97F4A7C15)

# Letters and digits in lower case, and 0 for everything else.
_LETTERS = bytes(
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


class Keys:
    """`keys[:count]` are well mixed, in views that `open_view` starts.

    If asked, `labels` holds each one's `source` and text, for explanations.
    """

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self.source = b""
        self.keys: u64s = memoryview(bytearray(8 * MOST_FEATURES + 8)).cast("Q")
        self._seen: u32s = memoryview(bytearray(4 * SEEN)).cast("I")
        self._hashes: u64s = memoryview(bytearray(8 * MOST_WORDS)).cast("Q")
        self._starts: u32s = memoryview(bytearray(4 * MOST_WORDS)).cast("I")
        self._ends: u32s = memoryview(bytearray(4 * MOST_WORDS)).cast("I")
        self._letters = _LETTERS
        self._lower: u8s = bytearray(LONGEST_TEXT + 8)
        self.clear(False)

    def clear(self, labelled: cython.bint) -> None:
        self.count: index = 0
        self.labels: list[tuple[bytes, bytes]] | None = [] if labelled else None
        memset(cython.address(self._seen[0]), 0, 4 * SEEN)

    def open_view(self, view: index, room: index) -> None:
        """Start a view of at most `room` features, whose keys no other view shares."""
        self._salt: u64 = (view + 1) * GOLDEN
        self._limit: index = min(self.count + room, MOST_FEATURES)

    def _add(self, key: u64) -> cython.bint:
        """Whether the key is new, and there was room for it."""
        key = (key ^ key >> 31 ^ self._salt) * GOLDEN
        key = (key ^ key >> 32) * cython.cast(u64, 0xBF58476D1CE4E5B9)
        key ^= key >> 29
        mark: u32 = key >> 32 | 1
        slot: u32 = key & SEEN - 1
        while (self._seen[slot] != 0) & (self._seen[slot] != mark):
            slot = slot + 1 & SEEN - 1
        if self.count >= self._limit:
            return False
        new: cython.bint = self._seen[slot] == 0
        self._seen[slot] = mark
        self.keys[self.count] = key
        self.count += new
        return new

    def _label(self, text: const_u8p, start: index, end: index) -> None:
        assert self.labels is not None
        self.labels.append((self.source, text[start:end]))

    def add_key(self, key: u64, label: bytes) -> None:
        if self._add(key) and self.labels is not None:
            self.labels.append((self.source, label))

    def add_whole(self, text: bytes) -> None:
        """One feature for all of `text`, which is not that of the same word."""
        word: u64 = self.scheme.token(text, len(text))
        self.add_key(self.scheme.key(word, word) + 1, text)

    def split(self, text: const_u8p, size: index, punctuation: cython.bint) -> None:
        """Find and hash the words of `text`, which must outlive the calls that add them."""
        self._text: const_u8p = text
        size = min(size, LONGEST_TEXT)
        letters: const_u8p = self._letters
        lower = cython.address(self._lower[0])
        at: index
        for at in range(size):
            lower[at] = letters[text[at]]
        lower[size] = 0
        words: index = 0
        at = 0
        while at < size and words < MOST_WORDS:
            start: index = at
            length: index = 0
            if lower[at]:
                at += _length_to_zero(lower + at)
                length = min(at - start, LONGEST_WORD)
                self._hashes[words] = self.scheme.token(lower + start, length)
            elif punctuation and text[at] > SPACE:
                while at < size and text[at] > SPACE and not lower[at]:
                    at += 1
                length = min(at - start, LONGEST_PUNCTUATION)
                self._hashes[words] = self.scheme.token(cython.address(text[start]), length)
            else:
                at += 1
                continue
            self._starts[words] = start
            self._ends[words] = start + length
            words += 1
            at += at < size and text[at] == SPACE
        self._words: index = words

    def add_words(self) -> None:
        """Each word of the last `split`."""
        at: index
        for at in range(self._words):
            word: u64 = self._hashes[at]
            if self._add(self.scheme.key(word, word)) & (self.labels is not None):
                self._label(self._text, self._starts[at], self._ends[at])

    def add_pairs(self) -> None:
        """Each two neighbouring words of the last `split`."""
        at: index
        for at in range(1, self._words):
            if self.count >= self._limit:
                break
            key: u64 = self.scheme.pair(self._hashes[at], self._hashes[at - 1], 1)
            if self._add(key) & (self.labels is not None):
                self._label(self._text, self._starts[at - 1], self._ends[at])

    def add_grams(self, text: const_u8p, size: index) -> None:
        """A fixed third of all runs of four bytes, each labelled with the word around it."""
        chosen: index = 0
        gram: u32 = 0
        bar: u32 = cython.cast(u32, 0xFFFFFFFF) // 3
        at: index
        for at in range(min(size, MOST_WORDS)):
            gram = gram << 8 | text[at]
            self._hashes[chosen] = gram
            self._starts[chosen] = at
            chosen += (at >= 3) & (cython.cast(u32, gram * cython.cast(u32, 0x9E3779B1)) <= bar)
        self._words = 0
        for at in range(chosen):
            if self._add(self._hashes[at]) & (self.labels is not None):
                self._label_gram(text, size, self._starts[at] - 3)

    def _label_gram(self, text: const_u8p, size: index, gram: index) -> None:
        letters: const_u8p = self._letters
        start: index
        for start in gram + 1, gram + 2, gram, gram + 3:
            if letters[text[start]]:
                end: index = start
                while start and letters[text[start - 1]]:
                    start -= 1
                while end < size and letters[text[end]]:
                    end += 1
                self._label(text, start, end)
                return
        self._label(text, gram, gram + 4)
