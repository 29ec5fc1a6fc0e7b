"""Collecting the distinct features of one message: words, pairs of words and runs of bytes."""

import cython
from cython.cimports.crmpy.engines.fused.words import Words
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.native import const_u8p, index, u16, u16s, u32, u64, u64p, u64s
from cython.cimports.libc.string import memcpy, memset

from crmpy.engines.fused.view_table import MOST_FEATURES
from crmpy.engines.fused.words import LETTERS

# The set of keys so far is at most a quarter full, so probes are short. It holds 15 bits of each,
# so that it fits the fastest cache, and takes about one key in 100,000 for a repeat.
SEEN = cython.declare(u32, 8192)
# The most words that a view is offered: a text of 4,000 bytes has no more.
STAGED = cython.declare(index, 4096)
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


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _gram(text: const_u8p) -> u32:
    gram: u32 = cython.cast(u32, text[0]) << 24 | text[1] << 16 | text[2] << 8 | text[3]
    return gram


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_chosen(gram: u32) -> cython.bint:
    return cython.cast(u32, gram * cython.cast(u32, 0x9E3779B1)) <= 0x55555555


class Keys:
    """`keys[:count]` are well mixed, in views that `open_view` starts.

    If asked, `labels` holds each one's `source` and text, for explanations.
    """

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self.source = b""
        self.keys: u64s = memoryview(bytearray(8 * MOST_FEATURES + 8)).cast("Q")
        self._seen: u16s = memoryview(bytearray(2 * SEEN)).cast("H")
        self._staged: u64s = memoryview(bytearray(8 * STAGED)).cast("Q")
        self._taken: u16s = memoryview(bytearray(2 * MOST_FEATURES + 2)).cast("H")
        self.clear(False)

    def clear(self, labelled: cython.bint) -> None:
        self.labels: list[tuple[bytes, bytes]] | None = [] if labelled else None
        self.truncate(0)

    def truncate(self, count: index) -> None:
        """Drop the views that start at `count` or later."""
        self.count: index = count
        if self.labels is not None:
            del self.labels[count:]
        memset(cython.address(self._seen[0]), 0, 2 * SEEN)

    def open_view(self, view_id: index, room: index) -> None:
        """Start a view of at most `room` features, whose keys no other view shares."""
        self._salt: u64 = _salt_of(view_id)
        self._limit: index = min(self.count + room, len(self.keys) - 1)

    def is_full(self) -> cython.bint:
        return self.count >= self._limit

    def narrow(self, room: index) -> None:
        """Let the open view take at most this many more."""
        self._limit = min(self._limit, self.count + room)

    def _add_staged(self, staged: index) -> index:
        """Add those that are new, while there is room. Gives how many, and `_taken` says which."""
        raw, taken = cython.address(self._staged[0]), cython.address(self._taken[0])
        seen, out = cython.address(self._seen[0]), cython.address(self.keys[self.count])
        salt: u64 = self._salt
        slots: u32 = SEEN
        room: index = self._limit - self.count
        added: index = 0
        at: index
        for at in range(staged):
            raw[at] = _mixed(raw[at], salt)
        for at in range(staged):
            if added >= room:
                break
            key: u64 = raw[at]
            mark: u16 = key >> 32 | 1
            slot: u32 = key & slots - 1
            held: u32 = seen[slot]
            # Neither free nor this key's. As two tests, each repeat would be guessed wrong.
            while held * (held ^ mark):
                slot = slot + 1 & slots - 1
                held = seen[slot]
            out[added], taken[added] = key, at
            added += held == 0
            seen[slot] = mark
        self.count += added
        return added

    def _label(self, text: const_u8p, start: index, end: index) -> None:
        assert self.labels is not None
        self.labels.append((self.source, text[start:end]))

    def add_key(self, key: u64, label: bytes) -> None:
        self._staged[0] = key
        if self._add_staged(1) and self.labels is not None:
            self.labels.append((self.source, label))

    def add_unlabelled(self, keys: u64p, count: index) -> cython.void:
        memcpy(cython.address(self._staged[0]), keys, 8 * count)
        self._add_staged(count)

    def _whole(self, text: bytes) -> u64:
        word: u64 = self.scheme.token(text, len(text))
        return self.scheme.key(word, word) + 1

    def add_whole(self, text: bytes, label: bytes = b"") -> None:
        """One feature for all of `text`, which is not that of the same word."""
        self.add_key(self._whole(text), label if len(label) else text)

    def key_of_whole(self, view_id: index, text: bytes) -> u64:
        """The key that `add_whole` would add to that view."""
        return _mixed(self._whole(text), _salt_of(view_id))

    def add_words(self, words: Words, first: index, last: index) -> None:
        """Each word from number `first` up to `last`."""
        count: index = min(last - first, STAGED)
        self.scheme.word_keys(
            cython.address(words.hashes[0]) + first, count, cython.address(self._staged[0])
        )
        self._label_words(self._add_staged(count), words, first, 0)

    def add_pairs(self, words: Words, first: index, last: index) -> None:
        """Each two neighbours among those words."""
        count: index = min(last - first - 1, STAGED)
        self.scheme.pair_keys(
            cython.address(words.hashes[0]) + first, count, cython.address(self._staged[0])
        )
        self._label_words(self._add_staged(count), words, first, 1)

    def _label_words(self, added: index, words: Words, first: index, more: index) -> None:
        at: index
        for at in range(added if self.labels is not None else 0):
            word: index = first + self._taken[at]
            self._label(words.text, words.starts[word], words.ends[word + more])

    def list_words(self, view_id: index, words: Words, first: index, last: index) -> cython.void:
        """Make `keys` those of these words in that view, in order and with repeats."""
        salt: u64 = _salt_of(view_id)
        keys = cython.address(self.keys[0])
        self.count = min(last - first, len(self.keys) - 1)
        self.scheme.word_keys(cython.address(words.hashes[0]) + first, self.count, keys)
        at: index
        for at in range(self.count):
            keys[at] = _mixed(keys[at], salt)

    def add_grams(self, text: const_u8p, size: index) -> None:
        """A fixed third of all runs of four bytes, each labelled with the word around it."""
        grams = cython.address(self._staged[0])
        chosen: index = 0
        gram: u32
        at: index
        for at in range(min(size, LONGEST_GRAM_TEXT) - 3):
            grams[chosen] = gram = _gram(text + at)
            chosen += _is_chosen(gram)
        added: index = self._add_staged(chosen)
        if self.labels is not None:
            starts = [at for at in range(size - 3) if _is_chosen(_gram(text + at))]
            for at in range(added):
                self._label_gram(text, size, starts[self._taken[at]])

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
