"""Cutting a large message down to a smaller one that reads the same, for the ledger to keep.

The start stays as it is, for CRM114's classifiers. The rest is written anew as ordinary MIME, so
that `Reading` needs no special case which a sender could imitate.
"""

from binascii import b2a_base64, b2a_qp

from crmpy.mail.identity.shortening import Shortener
from crmpy.mail.mime.fields import split_message
from crmpy.mail.mime.header import with_line_feeds
from crmpy.mail.mime.parts import CONTAINERS, MESSAGE, SVG, Part, parse
from crmpy.mail.mime.transfer import decoded

LONGEST = 256 * 1024
VERBATIM = 32 * 1024
# The most bytes of text for each part, tried in turn. At first only the files that we do not read
# are left out.
_SHARES = (LONGEST, 180_000, 120_000, 60_000, 30_000, 12_000, 4000, 1200, 300, 60)
_LONGEST_FIELD = 2000
_NEARBY = 1000
_KEY_FIELDS = (
    b"content-",
    b"from",
    b"subject",
    b"reply-to",
    b"to",
    b"date",
    b"message-id",
    b"dkim",
)


def abridge(message: bytes) -> bytes:
    """At most LONGEST bytes. A message that is no longer comes back unchanged."""
    if len(message) <= LONGEST:
        return message
    lined = with_line_feeds(message)
    root = parse(lined)
    shortener = Shortener()
    for share in _SHARES:
        rest = _Continuation(shortener, share).of_part(root, VERBATIM)
        if VERBATIM + len(rest) <= LONGEST:
            break
    if lined is not message:
        rest = rest.replace(b"\n", b"\r")
    return (message[:VERBATIM] + rest)[:LONGEST]


class _Continuation:
    """The first `cut` bytes of the source are kept. Each method gives a piece a short end."""

    def __init__(self, shortener: Shortener, share: int) -> None:
        self._shortener = shortener
        self._share = share

    def of_part(self, part: Part, cut: int) -> bytes:
        header = self._of_header(part, max(cut, part.head)) if cut < part.start else b""
        cut = max(cut, part.start)
        if part.children or part.is_cut:
            if part.inner is part.source:
                return header + self._of_container(part, cut, part.start)
            kept = _boundary_of_encoding(part, cut)
            rest = self._of_container(part, len(_decoded_up_to(part, kept)), 0)
            return header + part.source[cut:kept] + _encoded(rest, part.encoding)
        if part.opens_as in CONTAINERS:
            # Its text comes before its files, and can be read without them.
            return header + part.source[cut : min(cut + self._share, part.end)]
        if not part.opens_as.startswith(b"text/") and part.opens_as != SVG:
            return header
        if part.end - cut <= self._share:
            return header + part.source[cut : part.end]
        kept = _boundary_of_encoding(part, cut)
        rest = self._shortener.rest(part, _decoded_up_to(part, kept), self._share)
        return header + part.source[cut:kept] + _encoded(rest, part.encoding)

    def _of_header(self, part: Part, cut: int) -> bytes:
        source = part.source
        if part.start - cut <= self._share // 4:
            return source[cut : part.start]
        line = cut
        if cut > part.head:
            # Finish the field. What matters in an overlong one may be at its end.
            line = source.find(b"\n", cut - 1, part.start) + 1 or part.start
            while source[line : line + 1] in (b" ", b"\t") and line < part.start:
                line = source.find(b"\n", line, part.start) + 1 or part.start
        ending = source[cut:line]
        if len(ending) > _LONGEST_FIELD:
            ending = b" " + _squeezed(ending, _LONGEST_FIELD) + b"\n"
        fields = split_message(source[part.head : part.start])[0]
        known = len(split_message(source[part.head : line])[0])
        room = self._share // 4
        lines = [ending]
        names = {name for name, _ in fields[:known]}
        for name, value in fields[known:]:
            is_key = name.startswith(_KEY_FIELDS) and name not in names and len(name) < 30
            text = b"%b: %b\n" % (name, _squeezed(value, _LONGEST_FIELD))
            if name != b":" and (is_key or len(text) <= room):
                lines.append(text)
                room -= len(text)
                names.add(name)
        return b"".join(lines) + b"\n"

    def _of_container(self, part: Part, cut: int, start: int) -> bytes:
        if part.opens_as == MESSAGE and part.children:
            return self.of_part(part.children[0], cut)
        pieces = []
        at = start
        for child in part.children:
            if at == start and cut < part.preamble[1]:
                pieces.append(self._of_margin(part, max(cut, start), part.preamble[1]))
            at = max(at, part.preamble[1])
            if cut <= at:
                pieces.append(b"\n--%b\n" % part.boundary)
            elif cut < child.head:
                pieces.append(
                    part.inner[cut : min(child.head, cut + _NEARBY)].removesuffix(b"\n") + b"\n"
                )
            if cut <= child.head or cut < child.end:
                pieces.append(self.of_part(child, cut))
            at = child.end
        first, last = part.epilogue
        if part.children and cut <= at:
            pieces.append(b"\n--%b--\n" % part.boundary)
        elif cut < first:
            pieces.append(part.inner[cut : min(first, cut + _NEARBY)])
        return b"".join(pieces) + self._of_margin(part, max(cut, first), last)

    def _of_margin(self, part: Part, start: int, end: int) -> bytes:
        if start >= end or (end - start <= self._share // 4 and not part.is_cut):
            return part.inner[start:end]
        return b"\n" + self._shortener.margin(part.inner, start, end, self._share // 2) + b"\n"


def _squeezed(value: bytes, size: int) -> bytes:
    value = b" ".join(value.split())
    return value if len(value) <= size else value[: size // 2] + b" " + value[-size // 2 :]


def _boundary_of_encoding(part: Part, cut: int) -> int:
    """The first place from `cut` on where newly encoded content can be joined on."""
    source = part.source
    if cut == part.start:
        return cut
    if part.encoding == b"base64":
        letters = len(source[part.start : cut].translate(None, b" \t\r\n"))
        while letters % 4 and cut < part.end:
            letters += source[cut] not in b" \t\r\n"
            cut += 1
        return cut
    line_end = source.find(b"\n", cut - 1, min(cut + _NEARBY, part.end))
    if line_end >= 0:
        return line_end + 1
    return min(cut + 2 * (b"=" in source[cut - 2 : cut]), part.end)


def _decoded_up_to(part: Part, end: int) -> bytes:
    return decoded(part.source[part.start : end], part.encoding)[0]


def _encoded(content: bytes, encoding: bytes) -> bytes:
    if encoding.startswith(b"base64"):
        return b2a_base64(content)
    if encoding.startswith(b"quoted"):
        return b2a_qp(content).replace(b"\n--", b"\n=2D-")
    return content
