"""A message as a tree of MIME parts, none decoded until asked. Broken structure is never raised."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.mime.fields import FieldCursor
from cython.cimports.crmpy.mail.scanning import find_byte, has_word, is_blank
from cython.cimports.crmpy.mail.work import Work
from cython.cimports.crmpy.native import const_u8p, index
from cython.cimports.libc.string import memcmp

from crmpy.mail.mime.charsets import field_text
from crmpy.mail.mime.header import with_line_feeds
from crmpy.mail.mime.parameters import first_word, parameter
from crmpy.mail.mime.transfer import decoded

PLAIN, HTML, MESSAGE = b"text/plain", b"text/html", b"message/rfc822"
SVG, CALENDAR = b"image/svg+xml", b"text/calendar"
TNEF, RTF, SIGNED = b"application/ms-tnef", b"application/rtf", b"application/pkcs7-mime"
ENRICHED = (b"text/enriched", b"text/richtext")
CONTAINERS = frozenset((TNEF, RTF, SIGNED))

MOST_PARTS = cython.declare(index, 500)
DEEPEST = cython.declare(index, 60)
LONGEST_NAME = cython.declare(index, 2000)
# Ordinary mail goes no deeper, so its attachments cost nothing however large they are.
FREE_DEPTH = cython.declare(index, 4)

_SYNONYMS = {
    b"application/xhtml+xml": HTML, b"application/ics": CALENDAR, b"text/x-vcalendar": CALENDAR,
    b"message/global": MESSAGE, b"message/news": MESSAGE, b"message/partial": MESSAGE,
    b"application/vnd.ms-tnef": TNEF, b"text/rtf": RTF, b"application/x-pkcs7-mime": SIGNED,
}  # fmt: skip
# A file is opened by the program for its name, whatever type the sender gave it.
_BY_SUFFIX = {
    **dict.fromkeys(b"htm html shtm shtml xht xhtml hta".split(), HTML),
    **dict.fromkeys(b"eml mht mhtml".split(), MESSAGE),
    **dict.fromkeys(b"ics ical vcs".split(), CALENDAR),
    b"svg": SVG,
}
_BY_BINARY_SUFFIX = {**_BY_SUFFIX, b"txt": PLAIN, b"rtf": RTF, b"tnef": TNEF, b"p7m": SIGNED}
# Most mail has one of a few Content-Type values.
_known_types: dict[bytes, tuple[bytes, bytes, bytes, bool]] = {}


@cython.cfunc
def _read_type(kind: bytes) -> tuple[bytes, bytes, bytes, bool]:
    """The media type, charset and name, and whether lines were broken inside words."""
    known = _known_types.get(kind)
    if known is None:
        media_type = first_word(kind)
        known = (
            media_type if media_type.find(b"/") > 0 else PLAIN,
            parameter(kind, b"charset").lower().partition(b" ")[0],
            parameter(kind, b"name"),
            parameter(kind, b"delsp").lower() == b"yes",
        )
        if media_type.startswith(b"text/") and len(kind) < 100 and len(_known_types) < 1000:
            _known_types[kind] = known
    return known


class Part:
    """Its header is `source[head:start]`, and its content, still encoded, `source[start:end]`.

    `media_type` is what the sender says, and `opens_as` how it is read. A container's children lie
    in `inner`: its source, or its decoded content. So do its `preamble` and `epilogue`, which are
    (start, end). If it `is_cut`, the epilogue has the parts that lay past a limit.
    """

    def __init__(
        self, source: bytes, head: index, start: index, end: index, fields: dict[bytes, bytes]
    ) -> None:
        self.source = self.inner = source
        self.head, self.start, self.end = head, start, end
        self.fields = fields
        self.children: list[Part] = []
        self.boundary = b""
        self.preamble = self.epilogue = (0, 0)
        self.is_cut = False
        kind: bytes = fields.get(b"content-type", b"")
        self.media_type, self.charset, self.name, self.joins_lines = _read_type(kind)
        self.opens_as = _SYNONYMS.get(self.media_type, self.media_type)
        encoding: bytes = fields.get(b"content-transfer-encoding", b"")
        self.encoding = encoding and first_word(encoding)
        disposition: bytes = fields.get(b"content-disposition", b"")
        if disposition:
            self.name = parameter(disposition, b"filename") or self.name
            disposition = first_word(disposition)
        self.is_attachment = disposition != b"inline" if disposition else bool(self.name)
        # Another filter's report holds the message that it is about.
        self.is_attachment |= has_word(kind, b"x-spam-type=")
        if self.name and not self.media_type.startswith(b"multipart/"):
            self.set_name(field_text(self.name[:LONGEST_NAME]))

    def set_name(self, name: bytes) -> None:
        self.name = name
        suffix = name.rstrip(b". ").rpartition(b".")[2].lower()
        if self.is_attachment or not self.opens_as.startswith(b"text/"):
            is_binary: cython.bint = self.opens_as.startswith(b"application/")
            opens_as = (_BY_BINARY_SUFFIX if is_binary else _BY_SUFFIX).get(suffix, self.opens_as)
            if is_binary and name.lower() == b"winmail.dat":
                opens_as = TNEF
            self.is_attachment |= opens_as != self.opens_as
            self.opens_as = opens_as

    def parameter(self, name: bytes) -> bytes:
        return parameter(self.fields.get(b"content-type", b""), name)

    def content(self) -> bytes:
        return decoded(self.source[self.start : self.end], self.encoding)[0]


class PartFinder:
    """Finds the parts inside `root`, as its children. `faults` names what was broken."""

    def __init__(self, root: Part, work: Work, depth: index = 0) -> None:
        self.faults: list[bytes] = []
        self._count: index = 0
        self._work = work
        self._open(root, depth)

    def _open(self, part: Part, depth: index) -> None:
        is_multipart: cython.bint = part.opens_as.startswith(b"multipart/")
        if not is_multipart and part.opens_as != MESSAGE:
            return
        start: index = part.start
        end: index = part.end
        self._work.spend((end - start) // 16 if depth > FREE_DEPTH else 0)
        if depth == DEEPEST or self._is_spent():
            part.epilogue, part.is_cut = (start, end), True
            return
        part.boundary = part.parameter(b"boundary").rstrip() if is_multipart else b""
        if part.encoding and self._is_encoded(part):
            self._work.spend(prices.DECODED_CONTAINER_BYTE * (end - start) if depth > 1 else 0)
            part.inner = part.content()
            start, end = 0, len(part.inner)
        if is_multipart:
            self._split(part, start, end, depth)
        else:
            part.children.append(self._child(part, start, end, depth))

    def _is_spent(self) -> cython.bint:
        return self._count >= MOST_PARTS or self._work.is_spent()

    def _is_encoded(self, part: Part) -> cython.bint:
        """MIME forbids encoding a multipart or a message, so the content has the last word."""
        if part.encoding in (b"7bit", b"8bit", b"binary"):
            return False
        if part.opens_as != MESSAGE:
            return self._delimiter(part.source, part.boundary, part.start, part.end) == part.end
        opening = part.source[part.start : min(part.end, part.start + 100)]
        return part.encoding != b"base64" or b":" not in opening

    def _split(self, part: Part, start: index, end: index, depth: index) -> None:
        data: const_u8p = part.inner
        line: index = (
            self._delimiter(part.inner, part.boundary, start, end) if part.boundary else end
        )
        if line == end and not self._work.is_spent():
            # The stated boundary is missing. Take the first line that looks like one.
            self.faults.append(b"broken MIME")
            line = self._delimiter(part.inner, b"", start, end)
            if line == end:
                part.opens_as, part.inner = PLAIN, part.source
                return
            part.boundary = part.inner[line + 2 : find_byte(data, 10, line, end)].rstrip()
        part.preamble = start, line
        while line < end and not self._is_spent():
            start = min(find_byte(data, ord("\n"), line, end) + 1, end)
            if data[line + 2 + len(part.boundary)] == ord("-"):
                part.epilogue = start, end
                break
            line = self._delimiter(part.inner, part.boundary, start, end)
            last: index = line - (start < line < end)
            last -= start < last < line and data[last - 1] == ord("\r")
            part.children.append(self._child(part, start, last, depth))
        else:
            part.epilogue = line, end
            part.is_cut = end - line > len(part.boundary) + 6
        if not part.children and not part.is_cut:
            self.faults.append(b"empty multipart")

    def _delimiter(self, source: bytes, boundary: bytes, at: index, end: index) -> index:
        """The next line that is this boundary, or with none given any line like one; else `end`.

        Base64 has no hyphens, and looking for one byte is far quicker than looking for a line.
        """
        data: const_u8p = source
        size: index = len(boundary)
        start: index = at
        at = find_byte(data, ord("-"), at, end)
        while at + 2 + size <= end:
            self._work.spend(prices.HYPHEN_LINE)
            if data[at + 1] == ord("-") and (at == start or data[at - 1] == ord("\n")):
                after: const_u8p = data + at + 2 + size
                is_whole: cython.bint = after[0] <= 32 or (after[0] == after[1] == ord("-"))
                if not size and after[0] > 32 and at + 2 < end:
                    return at
                if (
                    size
                    and is_whole
                    and not memcmp(data + at + 2, cython.cast(const_u8p, boundary), size)
                ):
                    return at
            if self._work.is_spent():
                break
            at = find_byte(data, ord("-"), find_byte(data, ord("\n"), at, end), end)
        return end

    def _child(self, parent: Part, head: index, end: index, depth: index) -> Part:
        data: const_u8p = parent.inner
        line: index = head
        while line < end and data[line] != 10 and not (data[line] == 13 and data[line + 1] == 10):
            line = find_byte(data, ord("\n"), line, end) + 1
        line = min(find_byte(data, ord("\n"), line, end) + 1, end)
        fields: dict[bytes, bytes] = {}
        length: index = line - head
        self._work.spend(prices.PART + prices.PART_HEADER_BYTE * length)
        self._count += 1
        if length > 2 or not is_blank(data[head]):
            header: bytes = data[head:line]
            length = 0
            if self._work.spend(prices.ENCODED_WORD * header.count(b"=?")):
                length = _read_fields(header, fields, self._work)
            if not length and head < end:
                self.faults.append(b"broken MIME")
        part: Part = Part(parent.inner, head, head + length, end, fields)
        if parent.opens_as == b"multipart/digest" and b"content-type" not in part.fields:
            part.media_type = part.opens_as = MESSAGE
        self._open(part, depth + 1)
        return part


@cython.cfunc
def _read_fields(header: bytes, fields: dict[bytes, bytes], work: Work) -> index:
    """Note the first of each field that describes a part, and return where its content starts."""
    cursor: FieldCursor = FieldCursor(header, False)
    while cursor.advance():
        work.spend(prices.PART_FIELD)
        if cursor.field.describes_part:
            fields.setdefault(cursor.field.name, cursor.value())
    return cursor.line


def text_part(text: bytes, media_type: bytes, charset: bytes) -> Part:
    part: Part = Part(text, 0, 0, len(text), {b"content-type": media_type})
    part.charset = charset
    return part


def file_part(content: bytes, name: bytes, media_type: bytes = b"") -> Part:
    """An attachment that came in something other than MIME."""
    part: Part = text_part(content, media_type or b"application/octet-stream", b"")
    part.set_name(name[:LONGEST_NAME])
    return part


def parse(message: bytes) -> Part:
    """The root of a message whose lines end in line feeds."""
    fields: dict[bytes, bytes] = {}
    root: Part = Part(message, 0, _read_fields(message, fields, Work()), len(message), fields)
    PartFinder(root, Work())
    return root


def attached_messages(message: bytes) -> list[bytes]:
    """Each attached message, whole: one that is attached to an attached message stays in it."""
    found: list[bytes] = []
    waiting = [parse(with_line_feeds(message))]
    while waiting:
        part: Part = waiting.pop()
        if part.opens_as != MESSAGE:
            waiting += reversed(part.children)
        elif part.end > part.start:
            is_encoded = part.inner is not part.source
            found.append(part.inner if is_encoded else part.source[part.start : part.end])
    return found
