"""Undoing transfer encodings as leniently as mail readers do."""

from binascii import Error, a2b_base64

import cython
from cython.cimports.crmpy.mail.scanning import (
    find_byte,
    hex_value,
    is_blank,
    is_digit,
    is_letter,
    starts_with,
)
from cython.cimports.crmpy.mail.text import workspace
from cython.cimports.crmpy.native import const_u8p, index, u8, u8p, u32
from cython.cimports.libc.string import memcpy

_NOT_BASE64 = bytes(
    byte for byte in range(256) if not bytes([byte]).isalnum() and byte not in b"+/"
)
UUENCODINGS = (b"x-uue", b"uue")
LONGEST_TAG = cython.declare(index, 2000)
# Shorter lines of letters and digits may well be words.
SHORTEST_BASE64 = cython.declare(index, 24)


def from_base64(content: bytes) -> tuple[bytes, bool]:
    """The bytes, and whether the encoding was broken."""
    pad: index = content.find(b"=")
    if 0 <= pad < len(content) - 8 and _is_base64(content, pad, min(len(content), pad + 60)):
        # It goes on after its padding, where Python would stop.
        letters = content.replace(b"=", b"A").translate(None, _NOT_BASE64)
        return _filled(letters).replace(b"\0", b""), True
    try:
        return a2b_base64(content), False
    except Error:
        return _filled(content.translate(None, _NOT_BASE64)).rstrip(b"\0"), True


@cython.cfunc
def _filled(letters: bytes) -> bytes:
    return a2b_base64(letters + b"A" * (-len(letters) & 3))


@cython.cfunc
@cython.exceptval(check=False)
def _is_base64(data: const_u8p, start: index, end: index) -> cython.bint:
    letters: index = 0
    at: index
    for at in range(start, end):
        if is_letter(data[at]) or is_digit(data[at]) or data[at] in b"+/":
            letters += 1
        elif data[at] not in b"=\r\n":
            return False
    return letters > 0


def from_quoted_printable(content: bytes) -> bytes:
    """As binascii.a2b_qp, which takes several times as long over a page."""
    data: const_u8p = content
    size: index = len(content)
    buffer: bytearray = workspace(size)
    out: u8p = buffer
    used: index = 0
    at: index = 0
    while at < size:
        sign: index = find_byte(data, ord("="), at, size)
        memcpy(out + used, data + at, sign - at)
        used += sign - at
        at = sign + 1
        if at >= size:
            break
        if data[at] in b"\r\n":
            at = find_byte(data, ord("\n"), at, size) + 1
        elif hex_value(data[at]) >= 0 and hex_value(data[at + 1]) >= 0:
            out[used] = 16 * hex_value(data[at]) + hex_value(data[at + 1])
            used, at = used + 1, at + 2
        else:
            out[used] = ord("=")
            used, at = used + 1, at + (data[at] == ord("="))
    plain: bytes = out[:used]
    return plain


def unquoted(text: bytes) -> bytes:
    """As urllib.parse.unquote_to_bytes, which is slow to import."""
    data: const_u8p = text
    buffer: bytearray = workspace(len(text))
    out: u8p = buffer
    used: index = 0
    at: index = 0
    while at < len(text):
        out[used] = data[at]
        if data[at] == ord("%") and hex_value(data[at + 1]) >= 0 and hex_value(data[at + 2]) >= 0:
            out[used] = 16 * hex_value(data[at + 1]) + hex_value(data[at + 2])
            at += 2
        used += 1
        at += 1
    plain: bytes = out[:used]
    return plain


@cython.cfunc
@cython.exceptval(check=False)
def _may_have_begin(data: const_u8p, size: index) -> cython.bint:
    """With no branch, so that the compiler tests 16 places at once."""
    found: u8 = 0
    at: index
    for at in range(size - 6):
        found |= (data[at] == ord("b")) & (data[at + 5] == ord(" ")) & is_digit(data[at + 6])
    return found != 0


def find_uuencoded(text: bytes, start: index = 0) -> int:
    """Where the next line like `begin 644 name` starts, or -1."""
    data: const_u8p = text
    if not _may_have_begin(data + start, len(text) - start):
        return -1
    while start < len(text):
        if data[start] == ord("b") and starts_with(data + start, b"begin "):
            end: index = start + 6
            while is_digit(data[end]):
                end += 1
            if 9 <= end - start <= 10 and data[end] == ord(" "):
                return start
        start = find_byte(data, ord("\n"), start, len(text)) + 1
    return -1


def from_uuencoding(text: bytes, start: index) -> tuple[bytes, bytes, int]:
    """The name and content of the file whose `begin` line is at `start`, and where it ends."""
    data: const_u8p = text
    size: index = len(text)
    end: index = find_byte(data, ord("\n"), start, size)
    name = text[start:end].split(b" ", 2)[2].strip()
    content = bytearray()
    line: index = end + 1
    while line < size and 32 <= data[line] <= ord("`"):
        end = find_byte(data, ord("\n"), line, size)
        count: index = (data[line] - 32) & 63
        # Blanks at its end may have been lost, but not half of the line.
        if not count or not count // 2 <= end - line <= count * 4 // 3 + 8:
            line = line if count else end + 1
            break
        bits: u32 = 0
        at: index
        for at in range((count * 4 + 2) // 3):
            byte: u8 = data[line + 1 + at] if line + 1 + at < end else 32
            bits = bits << 6 | (max(byte, 32) - 32) & 63
            if at & 3:
                content.append(bits >> (6 - 2 * (at & 3)) & 255)
        line = end + 1
    if line < size and starts_with(data + line, b"end"):
        line = find_byte(data, ord("\n"), line, size)
    return name, bytes(content), min(line, size)


def decoded(content: bytes, encoding: bytes) -> tuple[bytes, bool]:
    """The content without its transfer encoding, and whether that was broken."""
    if encoding.startswith(b"base64"):
        return from_base64(content)
    if encoding.startswith(b"quoted"):
        return from_quoted_printable(content), False
    if encoding.startswith(UUENCODINGS) and (start := find_uuencoded(content)) >= 0:
        return from_uuencoding(content, start)[1], False
    return content, False


def skimmed(source: bytes) -> bytes:
    """The words in a stretch of MIME that is not worth parsing: no boundaries, fields or tags."""
    data: const_u8p = source
    size: index = len(source)
    buffer = bytearray(size + 1)
    out: u8p = buffer
    used: index = 0
    line: index = 0
    while line < size:
        end: index = find_byte(data, ord("\n"), line, size)
        if end - line >= SHORTEST_BASE64 and _is_base64(data, line, end):
            following: index = find_byte(data, ord("\n"), end + 1, size)
            while _is_base64(data, end, following):
                end, following = following, find_byte(data, ord("\n"), following + 1, size)
            text: bytes = from_base64(data[line:end])[0]
            if 0 not in text:
                memcpy(out + used, cython.cast(const_u8p, text), len(text))
                used += len(text)
                out[used] = ord("\n")
                used += 1
        elif not starts_with(data + line, b"--") and not starts_with(data + line, b"content-"):
            memcpy(out + used, data + line, min(end + 1, size) - line)
            used += min(end + 1, size) - line
        line = end + 1
    return _without_tags(from_quoted_printable(out[:used]))


@cython.cfunc
def _without_tags(text: bytes) -> bytes:
    data: const_u8p = text
    buffer = bytearray(len(text))
    out: u8p = buffer
    used: index = 0
    opened: index = -1
    at: index
    for at in range(len(text)):
        out[used] = data[at]
        if data[at] == ord("<") and not is_blank(data[at + 1]):
            opened = used
        elif data[at] == ord(">") and 0 <= opened > used - LONGEST_TAG:
            used, opened = opened, -1
            out[used] = ord(" ")
        used += 1
    words: bytes = out[:used]
    return words
