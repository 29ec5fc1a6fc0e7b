"""RTF as HTML: the page that Outlook wrapped in it (MS-OXRTFEX), or else its text and links."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.mime.parts import Part
from cython.cimports.crmpy.mail.scanning import extended, hex_value, is_digit, is_letter, named
from cython.cimports.crmpy.mail.work import Work
from cython.cimports.crmpy.native import const_u8p, index, u8, u8p, u64

from crmpy.mail.mime.charsets import code_page_label
from crmpy.mail.mime.parts import HTML, text_part

# Compression starts with this text in its window (MS-OXRTFCP, 2.1.2.1).
_PRESET = (
    rb"{\rtf1\ansi\mac\deff0\deftab720{\fonttbl;}{\f0\fnil \froman \fswiss \fmodern \fscript "
    rb"\fdecor MS Sans SerifSymbolArialTimes New RomanCourier{\colortbl\red0\green0\blue0"
    b"\r\n"
    rb"\par \pard\plain\f0\fs20\b\i\u\tab\tx"
)
WINDOW = cython.declare(index, 4096)
HEADER_SIZE = cython.declare(index, 16)
DEEPEST = cython.declare(index, 256)
SMALLEST_FONT = cython.declare(index, 7)  # In half points.

# A group's state. Its top two bits count the stand-ins that follow a Unicode character.
SKIPPED = cython.declare(u8, 1)
INVISIBLE = cython.declare(u8, 2)
TINY = cython.declare(u8, 4)
MARKUP = cython.declare(u8, 8)
RTF_ONLY = cython.declare(u8, 16)
LINK = cython.declare(u8, 32)
ONE_STAND_IN = cython.declare(u8, 64)


def decompressed(packed: bytes, work: Work) -> bytes:
    """As much of the RTF as the budget allows."""
    if packed[8:12] != b"LZFu":
        return packed[HEADER_SIZE:]
    data: const_u8p = packed
    size: index = len(packed)
    # Eight tokens take 17 bytes and give 136 at most. The zeros in front are the empty window.
    room: index = WINDOW + len(_PRESET) + min(8 * size, work.share(prices.RTF_BYTE))
    buffer = bytearray(WINDOW) + _PRESET + bytes(room - WINDOW)
    out: u8p = buffer
    used: index = WINDOW + len(_PRESET)
    flags: index = 1
    at: index = HEADER_SIZE
    while at + 1 < size and used < room:
        if flags == 1:
            flags = 256 | data[at]
        else:
            if flags & 1:
                back: index = (used - (data[at] << 4 | data[at + 1] >> 4)) % WINDOW
                if not back:
                    break
                at += 1
                for _ in range((data[at] & 15) + 2):
                    out[used] = out[used - back]
                    used += 1
            else:
                out[used] = data[at]
                used += 1
            flags >>= 1
        at += 1
    rtf: bytes = out[WINDOW + len(_PRESET) : used]
    return rtf


def rtf_part(rtf: bytes, work: Work) -> Part:
    rtf = rtf[: work.share(prices.RTF_BYTE)]
    work.spend(prices.RTF_BYTE * len(rtf))
    page: _Converter = _Converter(rtf)
    return text_part(bytes(page.html), HTML, code_page_label(page.code_page))


@cython.final
@cython.cclass
class _Converter:
    html: bytearray
    code_page: index
    _data: const_u8p
    _size: index
    _state: u8
    _stand_ins: index
    _is_page: cython.bint
    _in_hidden: cython.bint
    _in_target: cython.bint

    def __init__(self, rtf: bytes) -> None:
        self.html = bytearray()
        self._data, self._size, self._state = rtf, len(rtf), ONE_STAND_IN
        outer = bytearray(DEEPEST)
        depth: index = 0
        at: index = 0
        while at < self._size:
            byte: u8 = self._data[at]
            at += 1
            if byte == ord("\\"):
                at = self._read_control(at)
            elif byte == ord("{"):
                outer[min(depth, DEEPEST - 1)] = self._state
                depth += 1
            elif byte == ord("}"):
                depth = max(depth - 1, 0)
                self._state, self._stand_ins = outer[min(depth, DEEPEST - 1)], 0
                if self._in_target and not self._state & LINK:
                    self._put_quote()
            elif byte not in b"\r\n":
                self._put(byte)

    @cython.cfunc
    def _read_control(self, at: index) -> index:
        """What follows a backslash. The text ends in a zero, so looking ahead is safe."""
        data: const_u8p = self._data
        if data[at] == ord("'") and hex_value(data[at + 1]) >= 0 and hex_value(data[at + 2]) >= 0:
            self._put(16 * hex_value(data[at + 1]) + hex_value(data[at + 2]))
            return at + 3
        if not is_letter(data[at]):
            if data[at] == ord("*"):
                self._state |= SKIPPED
            elif data[at] in b"\\{}":
                self._put(data[at])
            elif data[at] in b"~\r\n":
                self._put(ord(" "))
            return at + 1
        word: u64 = named(b"")
        while is_letter(data[at]):
            word = extended(word, data[at])
            at += 1
        is_negative: cython.bint = data[at] == ord("-") and is_digit(data[at + 1])
        at += is_negative
        number: index = 0 if is_digit(data[at]) else 1
        while is_digit(data[at]):
            number = min(10 * number + data[at] - ord("0"), 1 << 30)
            at += 1
        at += data[at] == ord(" ")
        self._obey(word, -number if is_negative else number)
        end: index = at + number if word == named(b"bin") else at
        return end

    @cython.cfunc
    def _obey(self, word: u64, number: index) -> None:
        if word in (named(b"par"), named(b"line"), named(b"row"), named(b"sect"), named(b"page")):
            if self._opens_text():
                self.html += b"\n" if self._is_page or self._state & LINK else b"<br>"
        elif word in (named(b"tab"), named(b"cell"), named(b"emdash"), named(b"endash")):
            self._put(ord(" "))
        elif word in (named(b"lquote"), named(b"rquote")):
            self._put(ord("'"))
        elif word == named(b"u"):
            if self._opens_text():
                self._put_reference(number & 0xFFFF)
            self._stand_ins = self._state // ONE_STAND_IN
        elif word == named(b"uc"):
            self._state = self._state % ONE_STAND_IN + ONE_STAND_IN * max(min(number, 3), 0)
        elif word == named(b"v"):
            self._switch(INVISIBLE, number != 0)
        elif word == named(b"fs"):
            self._switch(TINY, number < SMALLEST_FONT)
        elif word == named(b"plain"):
            self._switch(INVISIBLE | TINY, False)
        elif word == named(b"htmlrtf"):
            self._switch(RTF_ONLY, self._is_page and number != 0)
        elif word == named(b"htmltag") and self._is_page:
            self._state = self._state & ~(SKIPPED | RTF_ONLY) | MARKUP
        elif word == named(b"fldinst") and not self._is_page:
            self._state = self._state & ~SKIPPED | LINK
        elif word == named(b"fromhtml"):
            self._is_page = True
        elif word == named(b"ansicpg"):
            self.code_page = number
        elif word in (
            named(b"fonttbl"), named(b"colortbl"), named(b"stylesheet"), named(b"info"),
            named(b"pict"), named(b"objdata"), named(b"pntext"), named(b"listtext"),
        ):  # fmt: skip
            self._state |= SKIPPED

    @cython.cfunc
    def _switch(self, flags: u8, is_on: cython.bint) -> None:
        self._state = self._state | flags if is_on else self._state & ~flags

    @cython.cfunc
    def _opens_text(self) -> cython.bint:
        """Whether a character belongs in the page now. If so, it is made hidden or not."""
        if self._state & (SKIPPED | RTF_ONLY) or (self._state & LINK and not self._in_target):
            return False
        is_hidden: cython.bint = self._state & (INVISIBLE | TINY) != 0 and not self._is_page
        if is_hidden != self._in_hidden and not self._in_target:
            self.html += b"<q hidden>" if is_hidden else b"</q>"
            self._in_hidden = is_hidden
        return True

    @cython.cfunc
    def _put(self, byte: u8) -> None:
        if self._stand_ins:
            self._stand_ins -= 1
        elif byte == ord('"') and self._state & (LINK | SKIPPED) == LINK:
            self._put_quote()
        elif self._opens_text():
            if byte in b"<&" and not self._state & MARKUP:
                self._put_reference(byte)
            else:
                self.html.append(byte)

    @cython.cfunc
    def _put_reference(self, code: index) -> None:
        self.html += b"&#"
        unit: index = 10_000
        while unit:
            if code >= unit or unit == 1:
                self.html.append(ord("0") + code // unit % 10)
            unit //= 10
        self.html.append(ord(";"))

    @cython.cfunc
    def _put_quote(self) -> None:
        """A field's instruction has a link's target between quotes."""
        self.html += b'"><img></a>' if self._in_target else b'<a href="'
        self._in_target = not self._in_target
