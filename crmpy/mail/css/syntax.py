"""Finding the joints of CSS, so that only the few pieces that matter need to be parsed."""

import cython
from cython.cimports.crmpy.mail.html import structs as css
from cython.cimports.crmpy.mail.html.entities import put_character
from cython.cimports.crmpy.mail.html.structs import u64p
from cython.cimports.crmpy.mail.scanning import (
    extended,
    find_byte,
    hex_value,
    is_blank,
    is_digit,
    is_letter,
    lower,
    starts_with,
)
from cython.cimports.crmpy.native import const_u8p, index, u8, u8p, u8s, u32, u64

# Characters that open or close something, and so always need a look.
NESTS = cython.declare(u8, 128)
_kinds = bytearray(256)
for _kind, _characters in (
    (NESTS, b"\\\"'/()[]{}"),
    (css.SEMICOLON, b";"),
    (css.OPEN_BRACE, b"{"),
    (css.CLOSE_BRACE, b"}"),
    (css.CLOSE_BRACKET, b")]"),
    (css.COMMA, b","),
    (css.SEPARATOR, b" \t\r\n\f,/"),
):
    for _character in _characters:
        _kinds[_character] |= _kind
KINDS = cython.declare(u8s, _kinds)  # type: ignore[type-abstract]


def find_stop(data: const_u8p, at: index, end: index, stops: u8) -> index:
    """The first of the `stops` outside strings, comments and brackets, or else `end`."""
    # The closers that are due, in two bits each: any deeper than 32 close at the first chance.
    due: u64 = 0
    depth: index = 0
    while at < end:
        byte: u8 = data[at]
        if not KINDS[byte] & (stops | NESTS):
            at += 1
            continue
        if byte == ord("/") and data[at + 1] == ord("*"):
            at = past_comment(data, at, end)
            continue
        if not depth and KINDS[byte] & stops:
            return at
        if byte == ord("\\"):
            at += 1
        elif byte in (ord('"'), ord("'")):
            at = _closer(data, at + 1, end, byte)
        elif byte == ord("(") and _opens_bare_url(data, at):
            at = _closer(data, at + 1, end, ord(")"))
        elif byte in (ord("("), ord("["), ord("{")):
            due = due << 2 | byte >> 5
            depth += 1
        elif (
            depth
            and byte in (ord(")"), ord("]"), ord("}"))
            and cython.cast(u8, due & 3) in (0, byte >> 5)
        ):
            due >>= 2
            depth -= 1
        at += 1
    return end


@cython.cfunc
@cython.exceptval(check=False)
def _opens_bare_url(data: const_u8p, at: index) -> cython.bint:
    if at < 3 or not starts_with(data + at - 3, b"url"):
        return False
    at += 1
    while is_blank(data[at]):
        at += 1
    return data[at] not in (ord('"'), ord("'"))


@cython.cfunc
@cython.exceptval(check=False)
def _closer(data: const_u8p, at: index, end: index, closer: u8) -> index:
    """A line's end breaks off a string."""
    while at < end and data[at] != closer and (data[at] != ord("\n") or closer == ord(")")):
        at += 1 + (data[at] == ord("\\"))
    return at


def past_comment(data: const_u8p, at: index, end: index) -> index:
    at = find_byte(data, ord("/"), at + 3, end)
    while at < end and data[at - 1] != ord("*"):
        at = find_byte(data, ord("/"), at + 1, end)
    return min(at + 1, end)


def past_blanks(data: const_u8p, at: index, end: index) -> index:
    """Past white space and comments."""
    while at < end:
        if is_blank(data[at]):
            at += 1
        elif data[at] == ord("/") and data[at + 1] == ord("*"):
            at = past_comment(data, at, end)
        else:
            break
    return at


def read_name(data: const_u8p, at: index, end: index, folds: cython.bint, name: u64p) -> index:
    """Extend `name` by the identifier at `at`, in lower case if it `folds`; return its end."""
    hashed: u64 = name[0]
    byte: u8
    while at < end:
        byte = data[at]
        if is_letter(byte) or is_digit(byte) or byte > 127 or byte in (ord("-"), ord("_")):
            at += 1
        elif byte != ord("\\") or at + 1 == end:
            break
        elif hex_value(data[at + 1]) < 0:
            byte = data[at + 1]
            at += 2
        else:
            code: u32 = 0
            last: index = min(at + 7, end)
            at += 1
            while at < last and hex_value(data[at]) >= 0:
                code = code << 4 | hex_value(data[at])
                at += 1
            at += at < end and is_blank(data[at])
            encoded: u32 = 0
            out = cython.cast(u8p, cython.address(encoded))
            last = put_character(code, out) - 1
            place: index
            for place in range(last):
                hashed = extended(hashed, out[place])
            byte = out[last]
        hashed = extended(hashed, lower(byte) if folds else byte)
    name[0] = hashed
    return at


def components(text: bytes) -> list[bytes]:
    """A value's words, commas and slashes. A function with its arguments is one word."""
    data: const_u8p = text
    words: list[bytes] = []
    at: index = past_blanks(data, 0, len(text))
    while at < len(text):
        end: index = max(find_stop(data, at, len(text), css.SEPARATOR), at + 1)
        words.append(data[at:end])
        at = past_blanks(data, end, len(text))
    return words


def split_at_commas(text: bytes) -> list[bytes]:
    pieces: list[bytes] = []
    at: index = 0
    while at <= len(text):
        end: index = find_stop(text, at, len(text), css.COMMA)
        pieces.append(text[at:end].strip())
        at = end + 1
    return pieces
