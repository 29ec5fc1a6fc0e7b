"""The header fields that a message was sent with, without those that it gathered on arrival."""

import cython
from cython.cimports.crmpy.mail.mime.field_names import FieldName, field_name
from cython.cimports.crmpy.mail.mime.header import (
    colon_of,
    ends_header,
    field_end,
    first_field,
    is_named,
    line_end,
    next_named,
    past_envelope,
    past_mark,
    trimmed,
)
from cython.cimports.crmpy.native import const_u8p, index, u32
from cython.cimports.libc.string import memchr

from crmpy.mail.mime.field_names import ALWAYS_KEPT, SHOWN
from crmpy.mail.mime.header import header_end

MOST_FIELDS = cython.declare(index, 400)
MOST_MET = cython.declare(index, 1000)  # With those that are dropped.
LONGEST_NAME = cython.declare(index, 76)
STRAY_LINES = cython.declare(index, 4)
STRAY = cython.declare(FieldName, FieldName(b":"))


class FieldCursor:
    """After `advance`, a `field` has its value, folded and untrimmed, from `start` to `end`.

    Once there is no more, the body starts at `line`. No object is made for a value that nobody asks
    for. See `split_message` for what counts as a field.
    """

    def __init__(self, message: bytes, regular_only: cython.bint) -> None:
        self._message = message
        self._text: const_u8p = message
        self._size: index = len(message)
        self._regular_only = regular_only
        self._given: index = 0
        self._met: index = 0
        self._shown: u32 = 0
        self._shown_at: index = -1
        self._awaited: list[bytes] | None = None
        self.line: index = first_field(self._text, self._size)

    def advance(self) -> cython.bint:
        text: const_u8p = self._text
        size: index = self._size
        while self.line < size:
            line: index = self.line
            if ends_header(text, size, line):
                self.line = line_end(text, size, line)
                break
            colon: index = self._colon(line)
            is_stray: cython.bint = not colon and line >= self._shown_at
            if is_stray and not (self._given and self._fields_resume()):
                self._shown_at = -1 if self._regular_only else self._last_shown()
                if self._shown_at < 0:
                    break
            self.start: index = colon + 1 if colon else line
            self.end: index = field_end(text, size, line)
            self._met += not self._regular_only
            if self._given < MOST_FIELDS and self._met < MOST_MET:
                first: index = past_mark(text, size, line)
                self.field = field_name(text + first, colon - first) if colon else STRAY
                is_kept: cython.bint = not self.field.is_from_arrival
            else:
                is_kept = colon > 0 and not self._regular_only and self._take_awaited()
            self._given += is_kept
            self.line = self.end if self._given else past_envelope(text, size, self.end)
            if is_kept:
                self._shown |= self.field.shown_bit
                return True
        return False

    def value(self) -> bytes:
        return trimmed(self._text, self.start, self.end)

    def _colon(self, line: index) -> index:
        colon: index = colon_of(self._text, self._size, line)
        if colon and self._regular_only:
            is_odd: cython.bint = colon - line >= LONGEST_NAME or self._text[line] > 127
            return 0 if is_odd or memchr(self._text + line, ord("\t"), colon - line) else colon
        return colon

    def _fields_resume(self) -> cython.bint:
        """Whether a stray line is followed closely by more fields, and so is not yet the body."""
        line: index = self.line
        for _ in range(STRAY_LINES):
            line = line_end(self._text, self._size, line)
            if ends_header(self._text, self._size, line):
                return False
            if self._colon(line):
                return True
        return False

    def _last_shown(self) -> index:
        """The last field that a mail reader, which reads on to the empty line, would still find."""
        last: index = -1
        place: index
        for place in range(len(SHOWN)):
            if not self._shown >> place & 1:
                last = max(last, next_named(self._text, self._size, self.line, SHOWN[place]))
        return last if last >= 0 and header_end(self._message, last) < self._size else -1

    def _take_awaited(self) -> cython.bint:
        """Past the limit on fields, each of those that are always kept is still taken once."""
        if self._awaited is None:
            self._awaited = list(ALWAYS_KEPT)
        name: bytes
        for name in self._awaited:
            if is_named(self._text, self._size, self.line, name):
                self._awaited.remove(name)
                self.field = field_name(name, len(name))
                return True
        return False


def split_message(
    message: bytes, regular_only: cython.bint = False
) -> tuple[list[tuple[bytes, bytes]], int]:
    """The fields as (lower-case name, folded value), and where the body starts.

    A stray line among the fields has the name ":". Text with no header is all body.
    Identities are stored, so what they are made of must never move: `regular_only` reads for them,
    with no allowance for a crowd of fields, for odd names or for long runs of stray lines.
    """
    cursor: FieldCursor = FieldCursor(message, regular_only)
    fields: list[tuple[bytes, bytes]] = []
    while cursor.advance():
        fields.append((cursor.field.name, cursor.value()))
    return fields, cursor.line
