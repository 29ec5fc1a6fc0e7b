"""Text in one plain form: words parted by single spaces, with disguises and blobs taken out."""

import cython
from cython.cimports.crmpy.native import const_u8p, index, leading_zeros, u8, u8s, u64
from cython.cimports.libc.string import memchr, memcmp, memcpy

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
        self.add_span(source, len(source), share)

    def add_span(self, data: const_u8p, size: index, share: index) -> None:
        # Parting the characters of a script without spaces can double a text.
        self._limit: index = self.size + min(share, 2 * size + SPARE_BYTES)
        if self._limit + 8 > len(self.text):
            self.text = bytearray(
                cython.cast(const_u8p, cython.address(self.text[0]))[: self.size]
            ) + bytearray(self._limit + 8)
        at: index = 0
        while at < size and self.size < self._limit:
            if data[at] <= SPACE:
                at += 1
                continue
            at += self._copy_plain(data + at, size - at)
            if data[at] <= SPACE:
                continue
            # Mailboxes quote a "From" that starts a line.
            at += at + 6 <= size and not memcmp(data + at, b">From ", 6)
            start: index = at
            bits: u8 = 0
            while at < size and data[at] > SPACE:
                bits |= data[at]
                at += 1
            if bits >= 128:
                self._put_unusual(
                    data[start : min(at, start + SPARE_BYTES + self._limit - self.size)]
                )
            elif _is_blob(cython.address(data[start]), at - start):
                self.blobs += 1
            else:
                self._put(cython.address(data[start]), min(at - start, LONGEST_LINK))

    def _copy_plain(self, data: const_u8p, size: index) -> index:
        """Copy words while they are short, in ASCII and parted by one blank. Gives how many bytes.

        This takes eight little-endian bytes at a time, and notes what each is in its top bit.
        """
        out = cython.address(self.text[self.size])
        ones: u64 = 0x0101010101010101
        tops: u64 = 128 * ones
        last: index = min(size, self._limit - self.size) - 9
        these: u64 = 0
        following: u64 = 0
        blanks: u64 = 0
        stops: u64 = 0
        done: index = 0
        at: index = 0
        while at <= last and not stops and at - done <= LONGEST_WORD - 8:
            memcpy(cython.address(these), data + at, 8)
            memcpy(cython.address(following), data + at + 1, 8)
            after_blank: u64 = blanks >> 56
            blanks = ~(these + 95 * ones) & tops
            quoted: u64 = these ^ ord(">") * ones | following ^ ord("F") * ones
            stops = (these | blanks & (blanks << 8 | after_blank) | quoted - ones & ~quoted) & tops
            blanks &= stops - 1 & ~stops
            these = these & ~((blanks >> 7) * 255) | blanks >> 2
            memcpy(out + at, cython.address(these), 8)
            at += 8
            word_start: index = at - (leading_zeros(blanks | 1) >> 3)
            done = word_start if blanks else done
        self.size += done
        return done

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
