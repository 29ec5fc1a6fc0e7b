"""What makes two copies the same message, wherever each was stored."""

import cython
from cython.cimports.crmpy.mail.mime.parts import Part, PartFinder
from cython.cimports.crmpy.mail.text import byte_set, without_bytes
from cython.cimports.crmpy.native import const_u8p, index, u8p
from cython.cimports.libc.string import memchr, memcpy
from mmh3 import mmh3_x64_128

from crmpy.mail.identity.older import has_gateway_tag, older_fields
from crmpy.mail.identity.strip_banners import without_banners
from crmpy.mail.identity.wrappers import unwrapped
from crmpy.mail.mime.charsets import field_text
from crmpy.mail.mime.fields import split_message
from crmpy.mail.mime.header import with_line_feeds
from crmpy.mail.mime.parts import MESSAGE, PLAIN
from crmpy.mail.mime.tags import without_cache_id, without_verdict_tags
from crmpy.mail.work import Work

_AUTHOR_FIELDS = frozenset((b"from", b"to", b"cc", b"date", b"subject", b"message-id", b":"))
# A program that folds a field anew may add or drop any of these.
_LAYOUT = byte_set(b' \t\r\n"\\')
PIECE = cython.declare(index, 1 << 20)
# In all of a message's fields. Decoding takes up to 150 ns a byte.
MOST_DECODED = cython.declare(index, 30_000)


def identity(message: bytes) -> bytes:
    """A 16-byte digest of the author's main fields and of each part's type, name and content.

    Line endings, mbox framing and quoting, blank lines, other fields, the folding and encoding of
    fields, boundaries, and what filters and gateways add make no difference.
    """
    bare, fields, start = _bare(with_line_feeds(unwrapped(with_line_feeds(message))))
    return _Digest(bare, fields, start).value()


def identities(
    message: bytes, framed: bytes | None = None
) -> tuple[bytes, bytes, tuple[bytes, ...]]:
    """The message unwrapped, its identity, and the others that ledgers of formats 2 and 1 gave it.

    Format 1 took the copy as it stood: wrapped, with a gateway's tags, or `framed` by its store.
    """
    copy = with_line_feeds(message)
    original = with_line_feeds(unwrapped(copy))
    bare, fields, start = _bare(original)
    digest: _Digest = _Digest(bare, fields, start)
    now: bytes = digest.value()
    authors = digest.authors
    header: bytes = older_fields(authors, 2)
    if digest.lines is None:
        second = _older_digest(header, bare, start)
    elif header == digest.header:
        second = now
    else:
        hasher = mmh3_x64_128(header + b"\n")
        hasher.update(digest.lines)
        second = hasher.digest()
    first = second
    saved = with_line_feeds(framed or copy)
    if saved is not bare:
        fields, start = split_message(saved, True)
        authors = _authors(fields)
    if saved is not bare or has_gateway_tag(authors):
        first = _older_digest(older_fields(authors, 1), saved, start)
    older = (second,) * (second != now) + (first,) * (first not in (now, second))
    return message if original is copy else original, now, older


def format_2_identity(message: bytes) -> bytes:
    """For keys that are stored and cannot be worked out again. This one never changes."""
    bare, fields, start = _bare(with_line_feeds(unwrapped(with_line_feeds(message))))
    return _older_digest(older_fields(_authors(fields), 2), bare, start)


@cython.cfunc
def _bare(message: bytes) -> tuple[bytes, list[tuple[bytes, bytes]], int]:
    """The message without banners, its fields, and where its body starts."""
    fields, start = split_message(message, True)
    return without_banners(message, dict(fields), start), fields, start


@cython.cfunc
def _authors(fields: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [field for field in fields if field[0] in _AUTHOR_FIELDS]


@cython.cfunc
def _older_digest(header: bytes, message: bytes, start: index) -> bytes:
    digest = mmh3_x64_128(header + b"\n")
    _add_lines(digest, message, start, len(message))
    return digest.digest()


@cython.final
@cython.cclass
class _Digest:
    """Of most mail, which is one text, the digest is of the `header` and the body's `lines`."""

    _hasher: mmh3_x64_128
    _room: index
    header: bytes
    authors: list[tuple[bytes, bytes]]
    lines: bytearray | None

    def __init__(self, message: bytes, fields: list[tuple[bytes, bytes]], start: index) -> None:
        self._hasher = mmh3_x64_128()
        self._room = MOST_DECODED
        self.authors = _authors(fields)
        self.header = self._add_fields(self.authors)
        root: Part = Part(message, 0, start, len(message), dict(fields[::-1]))
        PartFinder(root, Work())
        if len(message) > PIECE or _is_container(root) or root.media_type.startswith(b"message/"):
            self.lines = None
            self._add_part(root)
        else:
            self.lines = _joined_lines(message, start, len(message))
            self._hasher.update(self.lines)

    @cython.cfunc
    def value(self) -> bytes:
        return self._hasher.digest()

    @cython.cfunc
    def _decoded(self, value: bytes) -> bytes:
        if len(value) > self._room or (value.isascii() and value.find(b"=?") < 0):
            return value
        self._room -= len(value)
        return field_text(value)

    @cython.cfunc
    def _add_fields(self, authors: list[tuple[bytes, bytes]]) -> bytes:
        lines: list[bytes] = []
        name: bytes
        value: bytes
        for name, value in authors:
            value = self._decoded(value)
            if name == b"subject":
                value = without_verdict_tags(value.strip())
            elif name == b"message-id":
                value = without_cache_id(value)
            if value := without_bytes(value, _LAYOUT):
                lines.append(b"".join((name, b":", value, b"\n")))
        lines.sort()
        header: bytes = b"".join(lines)
        self._hasher.update(header + b"\n")
        return header

    @cython.cfunc
    def _add_part(self, part: Part) -> None:
        child: Part
        if _is_container(part):
            _add_lines(self._hasher, part.inner, part.preamble[0], part.preamble[1])
            for child in part.children:
                if part.opens_as == MESSAGE:
                    fields = split_message(child.source[child.head : child.start], True)[0]
                    self._add_fields(_authors(fields))
                if child.name or child.media_type != PLAIN:
                    self._hasher.update(child.media_type + without_bytes(child.name, _LAYOUT))
                self._add_part(child)
            _add_lines(self._hasher, part.inner, part.epilogue[0], part.epilogue[1])
        elif part.media_type.startswith(b"message/") and part.end - part.start <= MOST_DECODED:
            # A delivery report is made of fields.
            report: bytes = self._decoded(part.source[part.start : part.end])
            self._hasher.update(without_bytes(report, _LAYOUT))
        else:
            _add_lines(self._hasher, part.source, part.start, part.end)


@cython.cfunc
def _is_container(part: Part) -> cython.bint:
    return part.opens_as == MESSAGE or part.opens_as.startswith(b"multipart/")


@cython.cfunc
def _add_lines(digest: mmh3_x64_128, text: bytes, start: index, end: index) -> None:
    # A piece at a time, so that a huge message is never copied whole.
    while start < end:
        stop: index = text.find(b"\n", start + PIECE, end) + 1 or end
        digest.update(_joined_lines(text, start, stop))
        start = stop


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
        while first < following and data[first] == ord(">"):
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
