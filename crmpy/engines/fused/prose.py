"""Text in one plain form: words parted by single spaces, with disguises and blobs taken out."""

import cython
from cython.cimports.crmpy.native import const_u8p, index, trailing_zeros, u8, u8s, u64
from cython.cimports.libc.string import memchr, memcpy

LONGEST_WORD = cython.declare(index, 40)
LONGEST_LINK = cython.declare(index, 100)
SPARE_BYTES = cython.declare(index, 200)
SPACE = cython.declare(u8, 32)
# Words with letters beyond ASCII are slow to reduce. Past this much of them, they are left alone.
UNUSUAL_BYTES = cython.declare(index, 30_000)
_MOST_KEPT = 20_000

_plain_words = cython.declare(dict, {})


@cython.cfunc
@cython.exceptval(check=False)
def _is_blob(word: const_u8p, size: index) -> cython.bint:
    """A line of base64, uuencoding or a cipher, as against a link, an address or a rule."""
    if size <= LONGEST_WORD or word[0] == word[1] == word[2]:
        return False
    at: index
    for at in range(LONGEST_WORD):
        if word[at] == ord(".") and ord("a") <= word[at + 1] <= ord("z"):
            return False
    return not memchr(word, ord(":"), 8) or word[0] == ord("M")


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _plain_length(eight: u64) -> index:
    """How many of eight little-endian bytes are printable ASCII: most words need no loop."""
    ones: u64 = 0x0101010101010101
    stops: u64 = (eight | eight - 33 * ones) & 128 * ones
    return trailing_zeros(stops) >> 3 if stops else 8


class Prose:
    """`text[:size]` starts with a space, and each word is followed by one."""

    def __init__(self) -> None:
        self.text: u8s = bytearray(8192)
        self.clear()

    def clear(self) -> None:
        self.text[0] = SPACE
        self.size: index = 1
        self.blobs: index = 0
        self.disguised: index = 0
        self._unusual_room: index = UNUSUAL_BYTES

    def add(self, source: bytes, share: index) -> None:
        """Append up to `share` bytes of words from UTF-8 text."""
        # Parting the characters of a script without spaces can double a text.
        self._limit: index = self.size + min(share, 2 * len(source) + SPARE_BYTES)
        if self._limit + 8 > len(self.text):
            self.text = bytearray(
                cython.cast(const_u8p, cython.address(self.text[0]))[: self.size]
            ) + bytearray(self._limit + 8)
        data: const_u8p = source
        size: index = len(source)
        at: index = 0
        while at < size and self.size < self._limit:
            if data[at] <= SPACE:
                at += 1
                continue
            # Mailboxes quote a "From" that starts a line.
            if data[at] == ord(">") and source.startswith(b">From ", at):
                at += 1
            start: index = at
            if at + 8 <= size and self.size + 8 < self._limit:
                eight: u64 = 0
                memcpy(cython.address(eight), data + at, 8)
                length: index = _plain_length(eight)
                if length < 8 and data[at + length] <= SPACE:
                    memcpy(cython.address(self.text[self.size]), cython.address(eight), 8)
                    self.text[self.size + length] = SPACE
                    self.size += length + 1
                    at += length + 1
                    continue
            bits: u8 = 0
            # A bytes object ends in a zero, which stops this.
            while data[at] > SPACE:
                bits |= data[at]
                at += 1
            if bits >= 128:
                self._put_unusual(
                    source[start : min(at, start + SPARE_BYTES + self._limit - self.size)]
                )
            elif _is_blob(cython.address(data[start]), at - start):
                self.blobs += 1
            else:
                self._put(cython.address(data[start]), min(at - start, LONGEST_LINK))

    def _put(self, word: const_u8p, size: index) -> None:
        size = min(size, self._limit - self.size)
        memcpy(cython.address(self.text[self.size]), word, size)
        self.text[self.size + size] = SPACE
        self.size += size + 1

    def _put_unusual(self, word: bytes) -> None:
        self._unusual_room -= len(word) + 4
        if self._unusual_room < 0:
            self._put(word, len(word))
            return
        known = _plain_words.get(word)
        if known is None:
            from crmpy.mail.content.letters import plain_letters

            known = plain_letters(word)
            if len(word) <= LONGEST_WORD:
                if len(_plain_words) >= _MOST_KEPT:
                    _plain_words.clear()
                _plain_words[word] = known
        plain: bytes = known[0]
        self.disguised += known[1]
        if plain:
            self._put(plain, len(plain))
