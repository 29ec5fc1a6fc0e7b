"""Text without the filler that shows nothing: runs of white space and of invisible characters."""

import cython
from cython.cimports.crmpy.mail.scanning import LINE_GAP, NO_GAP, PARAGRAPH_GAP, WORD_GAP, lower
from cython.cimports.crmpy.native import const_u8p, i32, index, u8, u8p, u32, u64
from cython.cimports.libc.string import memchr, memcpy

# Enough invisible characters are kept after a letter to show that the word was disguised.
MOST_MARKS = cython.declare(index, 2)
# Indentation and tables seldom fill a whole stretch of this size with blanks.
STRETCH = cython.declare(index, 64)
_workspace = cython.declare(bytearray, bytearray(1 << 15))


def workspace(size: index) -> bytearray:
    """At least this many bytes, to fill and copy out. The next caller may get the same ones."""
    return _workspace if size <= len(_workspace) else bytearray(size)


def lowered(data: const_u8p, size: index) -> bytes:
    buffer: bytearray = workspace(size)
    out: u8p = buffer
    at: index
    for at in range(size):
        out[at] = lower(data[at])
    text: bytes = out[:size]
    return text


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_printable(byte: u8) -> cython.bint:
    return cython.cast(u8, byte - 33) < 94


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _are_words(data: const_u8p) -> cython.bint:
    """Whether eight bytes are all ASCII, each printable or else a space before one that is."""
    these: u64 = 0
    following: u64 = 0
    memcpy(cython.address(these), data, 8)
    memcpy(cython.address(following), data + 1, 8)
    ones: u64 = 0x0101010101010101
    # Each sum sets a byte's top bit if the byte is at least 127, 32 and 33 in turn.
    faults: u64 = these | following | (these + ones) | (following + ones) | ~(these + 96 * ones)
    faults |= ~((these + 95 * ones) | (following + 95 * ones))
    return not faults & 128 * ones


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_space(code: u32) -> cython.bint:
    return 0x2000 <= code <= 0x200A or code in (
        0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x2800, 0x3000,
    )  # fmt: skip


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_invisible(code: u32) -> cython.bint:
    """Controls, Unicode's default-ignorable characters, and accents, which take no room."""
    return (
        code < 0xA0
        or 0x300 <= code < 0x370
        or 0x180B <= code <= 0x180F
        or 0x200B <= code <= 0x200F
        or 0x202A <= code <= 0x202E
        or 0x2060 <= code <= 0x206F
        or 0xFE00 <= code <= 0xFE0F
        or 0x1D173 <= code <= 0x1D17A
        or 0xE0000 <= code <= 0xE0FFF
        or code in (0xAD, 0x61C, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x3164, 0xFEFF, 0xFFA0)
    )


class TextWriter:
    """Gathers UTF-8 text. A gap is written only once a word follows it.

    While `quoted` is set, each new line starts with "> ".
    """

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._out: u8p = self._buffer
        self.size: index = 0
        self._line_start: index = 0
        self.quoted = False
        self._gap: u8 = LINE_GAP
        self._marks: index = 0

    def reserve(self, size: index) -> i32:
        """Make room for this many more bytes."""
        if self.size + size > len(self._buffer):
            buffer = bytearray(max(2 * self.size + size, 1024))
            memcpy(cython.cast(u8p, buffer), self._out, self.size)
            self._buffer = buffer
            self._out = buffer
        return 0

    def add_gap(self, gap: u8) -> cython.void:
        self._gap = max(self._gap, gap)

    def add(self, data: const_u8p, size: index, keeps_lines: cython.bint) -> i32:
        # Quoting can double a text of one-letter lines.
        self.reserve((size << (self.quoted and keeps_lines)) + 8)
        at: index = 0
        while at < size:
            byte: u8 = data[at]
            if _is_printable(byte):
                self._close_gap()
                start: index = at
                at += 1
                while at + 9 < size and _are_words(data + at):
                    at += 8
                while at + 1 < size and (
                    _is_printable(data[at]) | ((data[at] == 32) & _is_printable(data[at + 1]))
                ):
                    at += 1
                memcpy(self._out + self.size, data + start, at - start)
                self.size += at - start
                self._marks = 0
            elif byte > 127:
                at += self._add_character(data + at, size - at)
            else:
                if byte == ord("\n") and keeps_lines:
                    self._gap = PARAGRAPH_GAP if self._gap >= LINE_GAP else LINE_GAP
                elif byte and not self._gap:
                    self._gap = WORD_GAP
                at += 1
        return 0

    def _close_gap(self) -> cython.void:
        if self._gap == WORD_GAP:
            self._out[self.size] = ord(" ")
            self.size += 1
        elif self._gap:
            if self.size:
                memcpy(self._out + self.size, b"\n\n", 2)
                self.size += 1 + (self._gap == PARAGRAPH_GAP)
            self._line_start = self.size
            if self.quoted:
                memcpy(self._out + self.size, b"> ", 2)
                self.size += 2
        self._gap = NO_GAP

    def _add_character(self, data: const_u8p, size: index) -> index:
        length: index = min(size, 2 + (data[0] >= 0xE0) + (data[0] >= 0xF0))
        code: u32 = data[0] & (0x7F >> length)
        at: index
        for at in range(1, length):
            code = code << 6 | data[at] & 0x3F
        if _is_space(code):
            self.add_gap(WORD_GAP)
            return length
        self._marks = self._marks + 1 if _is_invisible(code) else 0
        if not self._marks or (self._marks <= MOST_MARKS and not self._gap):
            self._close_gap()
            for at in range(length):
                self._out[self.size + at] = data[at]
            self.size += length
        return length

    def line_size(self) -> index:
        return 0 if self._gap >= LINE_GAP else self.size - self._line_start

    def since(self, start: index) -> bytes:
        text: bytes = self._out[start : self.size]
        return text


def without_filler(text: bytes) -> bytes:
    """Plain text with its lines, which end in bare line feeds. Ordinary ASCII keeps its spacing."""
    if not _may_have_filler(text, len(text)):
        return _with_bare_newlines(text).strip()
    writer: TextWriter = TextWriter()
    writer.add(text, len(text), True)
    return writer.since(0)


@cython.cfunc
@cython.exceptval(check=False)
def _may_have_filler(data: const_u8p, size: index) -> cython.bint:
    start: index = 0
    at: index
    while start < size:
        highest: u8 = 0
        lowest: u8 = 255
        for at in range(start, min(size, start + STRETCH)):
            highest = max(highest, data[at])
            lowest = min(lowest, data[at])
        start += STRETCH
        if highest >= 127 or not lowest or (highest <= 32 and start <= size):
            return True
    return False


@cython.cfunc
def _with_bare_newlines(text: bytes) -> bytes:
    """As text.replace(b"\\r\\n", b"\\n"), in a tenth of the time."""
    data: const_u8p = text
    size: index = len(text)
    found = cython.cast(const_u8p, memchr(data, ord("\r"), size))
    if not found:
        return text
    buffer: bytearray = workspace(size)
    out: u8p = buffer
    used: index = 0
    start: index = 0
    while found:
        end: index = found - data
        memcpy(out + used, data + start, end - start)
        used += end - start
        start = end + (data[end + 1] == ord("\n"))
        found = cython.cast(const_u8p, memchr(found + 1, ord("\r"), size - end - 1))
    memcpy(out + used, data + start, size - start)
    joined: bytes = out[: used + size - start]
    return joined


def both_ends(text: bytes, size: index) -> bytes:
    """At most `size` bytes of UTF-8 text: its start and, as a pitch may come last, its end."""
    if len(text) <= size:
        return text
    ends = text[: max(size - size // 3 - 1, 0)] + b"\n" + text[len(text) - size // 3 :]
    return ends.decode(errors="ignore").encode()


def byte_set(members: bytes) -> bytes:
    return bytes([byte in members for byte in range(256)])


def without_bytes(text: bytes, unwanted: bytes) -> bytes:
    """As `text.translate(None, ...)` for a `byte_set`, which spares making a table each time."""
    data: const_u8p = text
    is_unwanted: const_u8p = unwanted
    buffer: bytearray = workspace(len(text) + 1)
    out: u8p = buffer
    used: index = 0
    at: index
    for at in range(len(text)):
        out[used] = data[at]
        used += not is_unwanted[data[at]]
    kept: bytes = out[:used]
    return kept
