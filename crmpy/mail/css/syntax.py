"""Split CSS into rules and declarations, so that only the few that matter need to be parsed."""

import cython
from cython.cimports.crmpy.mail.css import structs as css
from cython.cimports.crmpy.mail.html.entities import put_character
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
from cython.cimports.crmpy.native import const_u8p, index, u8, u8p, u8s, u32, u64, u64p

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
    # A stack of the open brackets, in two bits each. Past 32 deep, any closing bracket matches.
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


def past_comments(data: const_u8p, at: index, end: index) -> index:
    while at < end and data[at] == ord("/") and data[at + 1] == ord("*"):
        at = past_comment(data, at, end)
    return at


def starts_name(data: const_u8p, at: index, end: index) -> cython.bint:
    """Whether an identifier starts here."""
    at += at < end and data[at] == ord("-")
    if at < end and data[at] == ord("\\"):
        return bool(at + 1 < end and data[at + 1] not in b"\r\n\f")
    return bool(at < end and (is_letter(data[at]) or data[at] > 127 or data[at] in b"-_"))


def read_name(data: const_u8p, at: index, end: index, folds: cython.bint, name: u64p) -> index:
    """Extend `name` by the identifier at `at`, in lower case if it `folds`; return its end."""
    hashed: u64 = name[0]
    character: u32 = 0
    out = cython.cast(u8p, cython.address(character))
    place: index
    while at < end:
        byte: u8 = data[at]
        if is_letter(byte) or is_digit(byte) or byte > 127 or byte in b"-_":
            hashed = extended(hashed, lower(byte) if folds else byte)
            at += 1
        elif byte == ord("\\") and starts_name(data, at, end):
            for place in range(_unescape(data, at, end, out)):
                hashed = extended(hashed, lower(out[place]) if folds else out[place])
            at = _past_escape(data, at, end)
        else:
            break
    name[0] = hashed
    return at


def unescape_all(data: const_u8p, at: index, end: index, out: u8p) -> index:
    """Write a string or an identifier without its escapes, and return its length.

    `out` needs twice as many bytes as the text has.
    """
    used: index = 0
    while at < end:
        if data[at] != ord("\\") or at + 1 == end:
            out[used] = data[at]
            used, at = used + 1, at + 1
        else:
            used += 0 if data[at + 1] in b"\r\n\f" else _unescape(data, at, end, out + used)
            at = _past_escape(data, at, end)
    return used


@cython.cfunc
@cython.exceptval(check=False)
def _unescape(data: const_u8p, at: index, end: index, out: u8p) -> index:
    """Write what the backslash at `at` stands for, and return its length."""
    if hex_value(data[at + 1]) < 0:
        out[0] = data[at + 1]
        return 1
    code: u32 = 0
    place: index
    for place in range(at + 1, min(at + 7, end)):
        if hex_value(data[place]) < 0:
            break
        code = code << 4 | hex_value(data[place])
    return put_character(code, out)


@cython.cfunc
@cython.exceptval(check=False)
def _past_escape(data: const_u8p, at: index, end: index) -> index:
    last: index = at + 1
    while last < min(at + 7, end) and hex_value(data[last]) >= 0:
        last += 1
    if last == end or (last > at + 1 and not is_blank(data[last])):
        return last
    return min(last + 1 + (data[last] == ord("\r") and data[last + 1] == ord("\n")), end)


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
