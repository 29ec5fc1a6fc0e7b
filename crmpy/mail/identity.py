"""What makes two copies the same message, wherever each was stored."""

import cython
from cython.cimports.crmpy.native import const_u8p, index, u8p
from cython.cimports.libc.string import memchr, memcpy
from mmh3 import mmh3_x64_128

from crmpy.mail.fields import split_message, with_line_feeds
from crmpy.mail.tags import without_cache_id, without_verdict_tags

_AUTHOR_FIELDS = frozenset((b"from", b"to", b"cc", b"date", b"subject", b"message-id", b":"))
PIECE = cython.declare(index, 1 << 20)


def identity(message: bytes) -> bytes:
    """A 16-byte digest of the body and the author's main fields.

    Line endings, mbox framing and quoting, blank lines, other fields and the marks that filters
    leave make no difference.
    """
    message = with_line_feeds(message)
    fields, start = split_message(message)
    digest = mmh3_x64_128()
    for name, value in sorted([field for field in fields if field[0] in _AUTHOR_FIELDS]):
        if name == b"subject":
            value = without_verdict_tags(value)
        elif name == b"message-id":
            value = without_cache_id(value)
        if value:
            digest.update(name + b":" + value.translate(None, b" \t\r\n") + b"\n")
    digest.update(b"\n")
    # A piece at a time, so that a huge message is never copied whole.
    while start < len(message):
        end = message.find(b"\n", start + PIECE) + 1 or len(message)
        digest.update(_joined_lines(message, start, end))
        start = end
    return digest.digest()


@cython.cfunc
def _joined_lines(message: bytes, line: index, end: index) -> bytearray:
    """Without line endings, or any `>` before `From `: mbox writers differ in how many they add."""
    joined = bytearray(end - line)
    out: u8p = joined
    data: const_u8p = message
    used: index = 0
    while line < end:
        found = cython.cast(const_u8p, memchr(data + line, ord("\n"), end - line))
        following: index = found - data + 1 if found else end
        first: index = line
        while data[first] == ord(">"):
            first += 1
        if first == line or not message.startswith(b"From ", first):
            first = line
        last: index = following
        while last > first and data[last - 1] in (10, 13):
            last -= 1
        memcpy(out + used, data + first, last - first)
        used += last - first
        line = following
    del joined[used:]
    return joined
