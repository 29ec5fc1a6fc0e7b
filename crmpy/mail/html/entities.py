"""HTML's character references. `html.unescape` takes 300 ms on a megabyte of them."""

import cython
from cython.cimports.crmpy.mail.html.names import NameTable
from cython.cimports.crmpy.mail.scanning import extended, hex_value, is_digit, is_letter, named
from cython.cimports.crmpy.native import const_u8p, index, u8p, u32, u32p, u64

# No name that may go without its semicolon is longer.
LONGEST_BARE_NAME = cython.declare(index, 6)
_WINDOWS_CONTROLS = cython.declare(str, bytes(range(128, 160)).decode("cp1252", "replace"))
# These spare most mail the import of the whole table.
_COMMON = {
    "amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'", "nbsp": "\xa0", "shy": "\xad",
    "zwnj": "\u200c", "zwj": "\u200d", "copy": "©", "reg": "®", "trade": "™", "bull": "•",
    "middot": "·", "hellip": "…", "mdash": "—", "ndash": "\u2013", "lsquo": "\u2018",
    "rsquo": "\u2019", "ldquo": "“", "rdquo": "”", "euro": "€", "pound": "£", "raquo": "»",
}  # fmt: skip

_references = cython.declare(NameTable, NameTable(64))
_is_whole = cython.declare(cython.bint, False)
for _name, _character in _COMMON.items():
    _references.add(f"{_name};".encode(), ord(_character))


@cython.cfunc
def _load_whole_table() -> None:
    from html.entities import html5

    global _references, _is_whole
    table: NameTable = NameTable(8192)
    for name, characters in html5.items():
        table.add(name.encode(), ord(characters[0]))
    _references, _is_whole = table, True


def put_character(code: u32, out: u8p) -> index:
    """Write UTF-8, and return its length."""
    if not code or code > 0x10FFFF or 0xD800 <= code < 0xE000:
        code = 0xFFFD
    length: index = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    at: index
    for at in range(length - 1, 0, -1):
        out[at] = 0x80 | code & 0x3F
        code >>= 6
    out[0] = code | 0xF00 >> length if length > 1 else code
    return length


def unescape(data: const_u8p, size: index, out: u8p, in_attribute: cython.bint) -> index:
    """Decode into `out`, which needs no more than `size` bytes, and return how many it took."""
    at: index = 0
    used: index = 0
    code: u32 = 0
    while at < size:
        length: index = 0
        if data[at] == ord("&") and at + 2 < size:
            if data[at + 1] == ord("#"):
                length = _by_number(data + at, size - at, cython.address(code))
            else:
                length = _by_name(data + at, size - at, in_attribute, cython.address(code))
        if length:
            used += put_character(code, out + used)
            at += length
        else:
            out[used] = data[at]
            used += 1
            at += 1
    return used


@cython.cfunc
@cython.exceptval(-1)
def _by_number(data: const_u8p, size: index, found: u32p) -> index:
    base: index = 16 if data[2] | 32 == ord("x") else 10
    first: index = 2 + (base == 16)
    at: index = first
    code: index = 0
    while at < size and 0 <= hex_value(data[at]) < base:
        code = min(code * base + hex_value(data[at]), 0x110000)
        at += 1
    found[0] = ord(_WINDOWS_CONTROLS[code - 128]) if 128 <= code < 160 else code
    return 0 if at == first else at + (at < size and data[at] == ord(";"))


@cython.cfunc
@cython.exceptval(-1)
def _by_name(data: const_u8p, size: index, in_attribute: cython.bint, found: u32p) -> index:
    name: u64 = named(b"")
    end: index = 1
    while end < size and (is_letter(data[end]) or is_digit(data[end])):
        name = extended(name, data[end])
        end += 1
    is_closed: cython.bint = end < size and data[end] == ord(";")
    found[0] = _references.find(extended(name, ord(";"))) if is_closed else 0
    if found[0]:
        return end + 1
    if end < 3 or (in_attribute and data[end] in (ord("="), ord("_"))):
        return 0
    if not _is_whole:
        _load_whole_table()
        return _by_name(data, size, in_attribute, found)
    length: index = 0
    name = named(b"")
    at: index
    for at in range(1, min(end, LONGEST_BARE_NAME + 1)):
        name = extended(name, data[at])
        if _references.find(name) and (at + 1 == end or not in_attribute):
            found[0] = _references.find(name)
            length = at + 1
    return length
