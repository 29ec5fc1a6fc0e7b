"""Collecting the distinct features of one message: words, pairs of words and runs of bytes."""

import cython
from cython.cimports.crmpy.engines.fused.words import Words
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.native import const_u8p, index, u32, u32s, u64, u64s
from cython.cimports.libc.string import memset

from crmpy.engines.fused.view_table import MOST_FEATURES
from crmpy.engines.fused.words import LETTERS

# The set of keys so far is at most a quarter full, so probes are short.
SEEN = cython.declare(u32, 8192)
LONGEST_GRAM_TEXT = cython.declare(index, 2048)
_letters = cython.declare(bytes, LETTERS)
GOLDEN = cython.declare(u64, 0x9E3779B97F4A7C15)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _salt_of(view_id: index) -> u64:
    return (view_id + 1) * GOLDEN


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _mixed(key: u64, salt: u64) -> u64:
    key = (key ^ key >> 31 ^ salt) * GOLDEN
    key = (key ^ key >> 32) * cython.cast(u64, 0xBF58476D1CE4E5B9)
    return key ^ key >> 29


class Keys:
    """`keys[:count]` are well mixed, in views that `open_view` starts.

    If asked, `labels` holds each one's `source` and text, for explanations.
    """

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self.source = b""
        self.keys: u64s = memoryview(bytearray(8 * MOST_FEATURES + 8)).cast("Q")
        self._seen: u32s = memoryview(bytearray(4 * SEEN)).cast("I")
        self._grams: u32s = memoryview(bytearray(4 * LONGEST_GRAM_TEXT)).cast("I")
        self._gram_ends: u32s = memoryview(bytearray(4 * LONGEST_GRAM_TEXT)).cast("I")
        self.clear(False)

    def clear(self, labelled: cython.bint) -> None:
        self.labels: list[tuple[bytes, bytes]] | None = [] if labelled else None
        self.truncate(0)

    def truncate(self, count: index) -> None:
        """Drop the views that start at `count` or later."""
        self.count: index = count
        if self.labels is not None:
            del self.labels[count:]
        memset(cython.address(self._seen[0]), 0, 4 * SEEN)

    def open_view(self, view_id: index, room: index) -> None:
        """Start a view of at most `room` features, whose keys no other view shares."""
        self._salt: u64 = _salt_of(view_id)
        self._limit: index = min(self.count + room, len(self.keys) - 1)

    def is_full(self) -> cython.bint:
        return self.count >= self._limit

    def narrow(self, room: index) -> None:
        """Let the open view take at most this many more."""
        self._limit = min(self._limit, self.count + room)

    def _add(self, key: u64) -> cython.bint:
        """Whether the key is new, and there was room for it."""
        key = _mixed(key, self._salt)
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

    def _whole(self, text: bytes) -> u64:
        word: u64 = self.scheme.token(text, len(text))
        return self.scheme.key(word, word) + 1

    def add_whole(self, text: bytes, label: bytes = b"") -> None:
        """One feature for all of `text`, which is not that of the same word."""
        self.add_key(self._whole(text), label or text)

    def key_of_whole(self, view_id: index, text: bytes) -> u64:
        """The key that `add_whole` would add to that view."""
        return _mixed(self._whole(text), _salt_of(view_id))

    def add_words(self, words: Words, first: index, last: index) -> None:
        """Each word from number `first` up to `last`."""
        at: index
        for at in range(first, last):
            if self.is_full():
                break
            word: u64 = words.hashes[at]
            if self._add(self.scheme.key(word, word)) & (self.labels is not None):
                self._label(words.text, words.starts[at], words.ends[at])

    def add_pairs(self, words: Words, first: index, last: index) -> None:
        """Each two neighbours among those words."""
        at: index
        for at in range(first + 1, last):
            if self.is_full():
                break
            key: u64 = self.scheme.pair(words.hashes[at], words.hashes[at - 1], 1)
            if self._add(key) & (self.labels is not None):
                self._label(words.text, words.starts[at - 1], words.ends[at])

    def list_words(self, view_id: index, words: Words, first: index, last: index) -> cython.void:
        """Make `keys` those of these words in that view, in order and with repeats."""
        salt: u64 = _salt_of(view_id)
        self.count = min(last - first, len(self.keys) - 1)
        at: index
        for at in range(self.count):
            word: u64 = words.hashes[first + at]
            self.keys[at] = _mixed(self.scheme.key(word, word), salt)

    def add_grams(self, text: const_u8p, size: index) -> None:
        """A fixed third of all runs of four bytes, each labelled with the word around it."""
        chosen: index = 0
        gram: u32 = 0
        bar: u32 = cython.cast(u32, 0xFFFFFFFF) // 3
        at: index
        for at in range(min(size, LONGEST_GRAM_TEXT)):
            gram = gram << 8 | text[at]
            self._grams[chosen] = gram
            self._gram_ends[chosen] = at
            chosen += (at >= 3) & (cython.cast(u32, gram * cython.cast(u32, 0x9E3779B1)) <= bar)
        for at in range(chosen):
            if self._add(self._grams[at]) & (self.labels is not None):
                self._label_gram(text, size, self._gram_ends[at] - 3)

    def _label_gram(self, text: const_u8p, size: index, gram: index) -> None:
        letters: const_u8p = _letters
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
