"""What makes two copies the same message, wherever each was stored."""

from binascii import Error, a2b_base64, a2b_qp, b2a_base64, b2a_qp

import cython
from cython.cimports.crmpy.native import const_u8p, index, u8p
from cython.cimports.libc.string import memchr, memcpy
from mmh3 import mmh3_x64_128

from crmpy.mail.identity.strip_banners import without_banners
from crmpy.mail.identity.wrappers import unwrapped
from crmpy.mail.mime.fields import split_message
from crmpy.mail.mime.header import with_line_feeds
from crmpy.mail.mime.tags import without_cache_id, without_filter_tags, without_verdict_tags

_AUTHOR_FIELDS = frozenset((b"from", b"to", b"cc", b"date", b"subject", b"message-id", b":"))
PIECE = cython.declare(index, 1 << 20)


def identity(message: bytes) -> bytes:
    """A 16-byte digest of the body and the author's main fields.

    Line endings, mbox framing and quoting, blank lines, other fields, and the tags, banners and
    wrappers that filters and gateways add make no difference.
    """
    return identify(message)[1]


def identify(message: bytes, framed: bytes | None = None) -> tuple[bytes, bytes, bytes | None]:
    """The message unwrapped, its identity, and the one that a version 1 ledger gave it, if other.

    That was of the copy as it stood: wrapped, with a gateway's tags, or `framed` by its store.
    """
    copy = with_line_feeds(message)
    original = with_line_feeds(unwrapped(copy))
    fields, start = split_message(original, True)
    bare = without_banners(original, dict(fields), start)
    authors = _authors_fields(fields, False)
    now = _digest(authors, bare, start)
    if framed is None and bare is copy and not _has_gateway_tag(fields):
        return message, now, None
    saved = with_line_feeds(framed or copy)
    fields, start = split_message(saved, True)
    former = _digest(_authors_fields(fields, True), saved, start)
    return message if original is copy else original, now, None if former == now else former


@cython.cfunc
def _has_gateway_tag(fields: list[tuple[bytes, bytes]]) -> cython.bint:
    for name, value in fields:
        if name == b"subject" and _bare_subject(value) != without_filter_tags(value):
            return True
    return False


@cython.cfunc
def _bare_subject(subject: bytes) -> bytes:
    """A gateway may put its tag inside the first encoded word."""
    subject = without_verdict_tags(subject)
    if not subject.startswith(b"=?") or len(parts := subject.split(b"?", 4)) < 5:
        return subject
    _, charset, coding, word, rest = parts
    base64 = coding in (b"b", b"B")
    try:
        text = a2b_base64(word) if base64 else a2b_qp(word, header=True)
    except Error:
        return subject
    bare = without_verdict_tags(text)
    if bare == without_filter_tags(text):
        return subject
    if bare.isascii():
        return bare + rest[1:]
    word = b2a_base64(bare) if base64 else b2a_qp(bare, header=True).replace(b"=\n", b"")
    return b"=?%b?%b?%b?%b" % (charset, coding, word, rest)


@cython.cfunc
def _authors_fields(fields: list[tuple[bytes, bytes]], version_1: cython.bint) -> bytes:
    lines = []
    for name, value in sorted([field for field in fields if field[0] in _AUTHOR_FIELDS]):
        if name == b"subject":
            value = without_filter_tags(value) if version_1 else _bare_subject(value)
        elif name == b"message-id":
            value = without_cache_id(value)
        if value:
            lines.append(name + b":" + value.translate(None, b" \t\r\n") + b"\n")
    return b"".join(lines)


@cython.cfunc
def _digest(authors_fields: bytes, message: bytes, start: index) -> bytes:
    digest = mmh3_x64_128(authors_fields + b"\n")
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
