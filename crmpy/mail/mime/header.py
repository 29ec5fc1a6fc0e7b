"""Finding where a header's fields start and end, and what they are called.

A field is a name of printable ASCII, perhaps spaces, a colon, and the rest of the line with its
continuation lines (RFC 5322, 2.2 and 4.5). A byte-order mark may stand before the name, also
below fields that were added later. Fields are looked for up to the first empty line.
"""

import cython
from cython.cimports.crmpy.native import const_u8p, index, u8
from cython.cimports.libc.string import memchr, memcmp

TAB = cython.declare(u8, 9)
LF = cython.declare(u8, 10)
CR = cython.declare(u8, 13)
ESCAPE = cython.declare(u8, 27)
SPACE = cython.declare(u8, 32)
HYPHEN = cython.declare(u8, 45)
COLON = cython.declare(u8, 58)


def line_end(text: const_u8p, size: index, at: index) -> index:
    """Just past the line that `at` is in."""
    if at >= size:
        return size
    found = cython.cast(const_u8p, memchr(text + at, LF, size - at))
    end: index = found - text + 1 if found else size
    return end


def field_end(text: const_u8p, size: index, line: index) -> index:
    """Just past the line and its continuation lines."""
    end: index = line_end(text, size, line)
    while end < size and (text[end] == SPACE or text[end] == TAB):
        end = line_end(text, size, end)
    return end


def ends_header(text: const_u8p, size: index, line: index) -> cython.bint:
    if line >= size or text[line] == LF:
        return True
    return bool(text[line] == CR and line + 1 < size and text[line + 1] == LF)


def past_mark(text: const_u8p, size: index, line: index) -> index:
    """Past the byte-order mark, if the line starts with one."""
    if line + 3 <= size and text[line] == 0xEF and not memcmp(text + line, b"\xef\xbb\xbf", 3):
        return line + 3
    return line


def colon_of(text: const_u8p, size: index, line: index) -> index:
    """Where the colon is, of the field that starts at `line`; 0 if none starts there."""
    start: index = past_mark(text, size, line)
    at: index = start
    while at < size and SPACE < text[at] < 127 and text[at] != COLON:
        at += 1
    while start < at < size and (text[at] == SPACE or text[at] == TAB):
        at += 1
    return at if start < at < size and text[at] == COLON else 0


def past_envelope(text: const_u8p, size: index, line: index) -> index:
    """Past a byte-order mark and a mailbox's `From ` lines."""
    line = past_mark(text, size, line)
    while line + 5 <= size and (
        not memcmp(text + line, b"From ", 5)
        or (line + 6 <= size and not memcmp(text + line, b">From ", 6))
    ):
        if colon_of(text, size, line):
            break
        line = line_end(text, size, line)
    return line


def first_field(text: const_u8p, size: index) -> index:
    """Where a saved message's header starts: past its envelope, and any stray empty lines."""
    line: index = past_envelope(text, size, 0)
    while line < size and ends_header(text, size, line):
        line = past_envelope(text, size, line_end(text, size, line))
    return line


def is_named(text: const_u8p, size: index, line: index, name: bytes) -> cython.bint:
    wanted: const_u8p = name
    length: index = len(name)
    start: index = past_mark(text, size, line)
    at: index
    if start + length >= size:
        return False
    for at in range(length):
        letter: u8 = text[start + at]
        if (letter | 32 if 65 <= letter <= 90 else letter) != wanted[at]:
            return False
    if length and wanted[length - 1] == HYPHEN:
        return True
    after: u8 = text[start + length]
    return after == COLON or (after <= SPACE and colon_of(text, size, line) > 0)


def next_named(text: const_u8p, size: index, line: index, name: bytes) -> index:
    """The first field from `line` on with this lower-case name, or -1."""
    while not ends_header(text, size, line):
        if is_named(text, size, line, name):
            return line
        line = field_end(text, size, line)
    return -1


def past_quoted(text: const_u8p, size: index, at: index) -> index:
    """Just past the quoted string or the comment that opens at `at`; 0 if it never closes."""
    is_string: cython.bint = text[at] == ord('"')
    depth: index = 1
    at += 1
    while at < size and depth:
        if text[at] == ord("\\"):
            at += 1
        elif is_string:
            depth -= text[at] == ord('"')
        else:
            depth += (text[at] == ord("(")) - (text[at] == ord(")"))
        at += 1
    return 0 if depth else at


def trimmed(text: const_u8p, start: index, end: index) -> bytes:
    # An escape opens ISO-2022 text.
    while start < end and text[start] <= SPACE and text[start] != ESCAPE:
        start += 1
    while start < end and text[end - 1] <= SPACE:
        end -= 1
    value: bytes = text[start:end]
    return value


def with_line_feeds(message: bytes) -> bytes:
    """A message that was saved with bare carriage returns gets line feeds instead."""
    return message if LF in message else message.replace(b"\r", b"\n")


def header_start(message: bytes) -> int:
    return first_field(message, len(message))


def header_end(message: bytes, start: index = 0) -> int:
    """Where the empty line after the header starts, or the message's length without one."""
    text: const_u8p = message
    while not ends_header(text, len(message), start):
        start = field_end(text, len(message), start)
    return start


def end_of_field(message: bytes, at: index, limit: index) -> int:
    """`field_end` for uncompiled callers: past the field that byte `at` is in, up to `limit`."""
    return field_end(message, min(limit, len(message)), at)


def body_start(message: bytes) -> int:
    """Just past the empty line after the header, or the message's length without one."""
    return message.find(b"\n", header_end(message)) + 1 or len(message)


def starts_with_header(message: bytes) -> bool:
    return message.startswith(b"From ") or colon_of(message, len(message), 0) > 0


def field_spans(
    message: bytes, name: bytes, most: index = 2**31, start: index = 0
) -> list[tuple[int, int]]:
    """Where the first `most` such fields start and end. A name that ends in `-` is a prefix."""
    text: const_u8p = message
    size: index = len(message)
    name = name.lower()
    spans: list[tuple[int, int]] = []
    end: index = start
    while len(spans) < most and (start := next_named(text, size, end, name)) >= 0:
        end = field_end(text, size, start)
        spans.append((start, end))
    return spans


def field_values(message: bytes, name: bytes, most: index = 2**31) -> list[bytes]:
    """The values of the first `most` such fields, top first, still folded and encoded."""
    message = with_line_feeds(message)
    text: const_u8p = message
    return [
        trimmed(text, colon_of(text, len(message), start) + 1, end)
        for start, end in field_spans(message, name, most, first_field(text, len(message)))
        if colon_of(text, len(message), start)
    ]


def field_value(message: bytes, name: bytes) -> bytes:
    """The value of the first such field, or nothing."""
    return b"".join(field_values(message, name, 1))
