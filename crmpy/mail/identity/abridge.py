"""Cutting a large message down to a smaller one that reads the same, for the ledger to keep.

The start stays as it is, for CRM114's classifiers. The rest is written anew as ordinary MIME, so
that `Reading` needs no special case which a sender could imitate.
"""

from binascii import b2a_base64, b2a_qp

from crmpy.mail.identity.shortening import Shortener
from crmpy.mail.mime.fields import split_message
from crmpy.mail.mime.header import end_of_field, with_line_feeds
from crmpy.mail.mime.parts import CONTAINERS, MESSAGE, SVG, Part, parse
from crmpy.mail.mime.transfer import decoded

LONGEST = 256 * 1024
VERBATIM = 32 * 1024
_ROOM = LONGEST - VERBATIM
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
    likely = LONGEST
    for share in _SHARES:
        if share <= likely:
            rest = _Continuation(shortener, share).of_part(root, VERBATIM)
            if len(rest) <= _ROOM:
                break
            # Twice too long needs a share of at most half.
            likely = max(share * _ROOM // len(rest), _SHARES[-1])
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
            joint = _joint(part, cut)
            rest = self._of_container(part, len(_decoded_start(part, cut, joint)), 0)
            return header + joint + _encoded(rest, part.encoding)
        if part.opens_as in CONTAINERS:
            # Its text comes before its files, and can be read without them.
            return header + part.source[cut : min(cut + self._share, part.end)]
        if not part.opens_as.startswith(b"text/") and part.opens_as != SVG:
            return header
        if part.end - cut <= self._share:
            return header + part.source[cut : part.end]
        joint = _joint(part, cut)
        rest = self._shortener.rest(part, _decoded_start(part, cut, joint), self._share)
        return header + joint + _encoded(rest, part.encoding)

    def _of_header(self, part: Part, cut: int) -> bytes:
        source = part.source
        if part.start - cut <= self._share // 4:
            return source[cut : part.start]
        line = cut
        if cut > part.head:
            # Finish the field. What matters in an overlong one may be at its end.
            line = end_of_field(source, cut - 1, part.start)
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
        out = bytearray()
        at = start
        for child in part.children:
            if len(out) > LONGEST:
                return bytes(out)  # This share is too large, whatever follows.
            if at == start and cut < part.preamble[1]:
                out += self._of_margin(part, max(cut, start), part.preamble[1])
            at = max(at, part.preamble[1])
            if cut <= at:
                out += b"\n--%b\n" % part.boundary
            elif cut < child.head:
                out += part.inner[cut : min(child.head, cut + _NEARBY)].removesuffix(b"\n") + b"\n"
            if cut <= child.head or cut < child.end:
                out += self.of_part(child, cut)
            at = child.end
        first, last = part.epilogue
        if part.children and cut <= at:
            out += b"\n--%b--\n" % part.boundary
        elif cut < first:
            out += part.inner[cut : min(first, cut + _NEARBY)]
        return bytes(out) + self._of_margin(part, max(cut, first), last)

    def _of_margin(self, part: Part, start: int, end: int) -> bytes:
        if start >= end or (end - start <= self._share // 4 and not part.is_cut):
            return part.inner[start:end]
        return b"\n" + self._shortener.margin(part.inner, start, end, self._share // 2) + b"\n"


def _squeezed(value: bytes, size: int) -> bytes:
    value = b" ".join(value.split())
    return value if len(value) <= size else value[: size // 2] + b" " + value[-size // 2 :]


def _joint(part: Part, cut: int) -> bytes:
    """What must follow the cut before newly encoded content can be joined on."""
    source = part.source
    if cut == part.start:
        return b""
    if part.encoding == b"base64":
        letters = len(source[part.start : cut].translate(None, b" \t\r\n"))
        return b"".join(source[cut : part.end].split(maxsplit=3))[: -letters % 4]
    line_end = source.find(b"\n", cut - 1, min(cut + _NEARBY, part.end))
    if line_end >= 0:
        return source[cut : line_end + 1]
    return source[cut : min(cut + 2 * (b"=" in source[cut - 2 : cut]), part.end)]


def _decoded_start(part: Part, cut: int, joint: bytes) -> bytes:
    return decoded(part.source[part.start : cut] + joint, part.encoding)[0]


def _encoded(content: bytes, encoding: bytes) -> bytes:
    content = content[:LONGEST]  # No more can be kept.
    if encoding.startswith(b"base64"):
        return b2a_base64(content)
    if encoding.startswith(b"quoted"):
        return b2a_qp(content).replace(b"\n--", b"\n=2D-")
    return content
