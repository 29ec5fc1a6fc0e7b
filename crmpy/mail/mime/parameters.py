"""The values and parameters of Content-Type and its like (RFC 2045 and RFC 2231)."""

import cython
from cython.cimports.crmpy.mail.scanning import find_byte, is_blank, is_digit, starts_with
from cython.cimports.crmpy.mail.text import lowered
from cython.cimports.crmpy.native import const_u8p, index

from crmpy.mail.mime.charsets import as_utf8
from crmpy.mail.mime.transfer import unquoted

LONGEST_WORD = cython.declare(index, 100)
LONGEST_VALUE = cython.declare(index, 2000)
MOST_SECTIONS = cython.declare(index, 100)


@cython.cfunc
@cython.exceptval(check=False)
def _past_comments(data: const_u8p, at: index, size: index) -> index:
    while at < size and (is_blank(data[at]) or data[at] == ord("(")):
        at = at + 1 if is_blank(data[at]) else find_byte(data, ord(")"), at, size) + 1
    return min(at, size)


@cython.cfunc
@cython.exceptval(check=False)
def _word_end(data: const_u8p, at: index, size: index) -> index:
    while at < size and data[at] > 32 and data[at] not in b';("':
        at += 1
    return at


@cython.cfunc
@cython.exceptval(check=False)
def _closing_quote(data: const_u8p, at: index, size: index) -> index:
    while at < size and data[at] != ord('"'):
        at += 1 + (data[at] == ord("\\"))
    return min(at, size)


def first_word(value: bytes) -> bytes:
    """In lower case, and without the comments and spaces that a media type may have in it."""
    data: const_u8p = value
    size: index = len(value)
    start: index = _past_comments(data, 0, size)
    start += data[start] == ord('"')
    end: index = _word_end(data, start, size)
    word: bytes = data[start : min(end, start + LONGEST_WORD)]
    start = _past_comments(data, end, size)
    if word and (data[start] == ord("/") or data[end - 1] == ord("/")):
        start = _past_comments(data, start + (data[start] == ord("/")), size)
        end = min(_word_end(data, start, size), start + LONGEST_WORD)
        word = word.rstrip(b"/") + b"/" + data[start:end]
    return lowered(word, len(word))


def parameter(value: bytes, name: bytes) -> bytes:
    """The parameter with this lower-case name, or nothing."""
    data: const_u8p = value
    size: index = len(value)
    plain = b""
    sections: dict[int, tuple[bytes, bool]] | None = None
    at: index = 0
    while at < size:
        if data[at] == ord('"'):
            at = _closing_quote(data, at + 1, size) + 1
            continue
        at += 1
        if data[at - 1] != ord(";") and not is_blank(data[at - 1]):
            continue
        at = _past_comments(data, at, size)
        if not starts_with(data + at, name):
            continue
        at += len(name)
        is_section: cython.bint = data[at] == ord("*")
        at += is_section
        number: index = 0
        while is_section and is_digit(data[at]):
            number = min(10 * number + data[at] - ord("0"), MOST_SECTIONS)
            at += 1
        at += is_section and data[at] == ord("*")
        is_escaped: cython.bint = data[at - 1] == ord("*")
        at = _past_comments(data, at, size)
        if data[at] != ord("=") or (not is_section and plain):
            continue
        at = _past_comments(data, at + 1, size)
        end: index = _value_end(data, at, size)
        if not is_section:
            plain = _value(data, at, end)
        elif sections is None:
            sections = {number: (_value(data, at, end), is_escaped)}
        elif number < MOST_SECTIONS and number not in sections:
            sections[number] = _value(data, at, end), is_escaped
        at = end + (data[at] == ord('"'))
    return plain if sections is None else _joined([sections[key] for key in sorted(sections)])


@cython.cfunc
@cython.exceptval(check=False)
def _value_end(data: const_u8p, at: index, size: index) -> index:
    if data[at] == ord('"'):
        return _closing_quote(data, at + 1, size)
    # Senders leave names with spaces unquoted, and forget the semicolon before a new line.
    while at < size and data[at] not in b";\r\n" and not starts_with(data + at, b" ("):
        at += 1
    return at


@cython.cfunc
def _value(data: const_u8p, start: index, end: index) -> bytes:
    value: bytes = data[start : min(end, start + LONGEST_VALUE)]
    if data[start] != ord('"'):
        return value.strip()
    value = value[1:].translate(None, b"\r\n")
    if ord("\\") not in value:
        return value
    return b"\\".join([piece.replace(b"\\", b"") for piece in value.split(b"\\\\", 8)])


@cython.cfunc
def _joined(sections: list[tuple[bytes, bool]]) -> bytes:
    charset = b""
    first, is_escaped = sections[0]
    if is_escaped and first.count(b"'") >= 2:
        charset, _, first = first.split(b"'", 2)
        sections[0] = first, True
    pieces = [unquoted(text) if is_escaped else text for text, is_escaped in sections]
    return as_utf8(b"".join(pieces), charset.lower())
