"""A message's body as a flat list of decoded parts. Broken structure is noted, never raised."""

from binascii import Error, a2b_base64, a2b_qp

import cython
from cython.cimports.crmpy.native import const_u8p, index, u8p
from cython.cimports.libc.string import memchr, memcpy

from crmpy.mail.charsets import as_utf8, field_text
from crmpy.mail.fields import split_message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fast_mail_parser import PyLazyMimePart

MOST_PARTS = 40
PLAIN, HTML = b"text/plain", b"text/html"
_LONGEST_TYPE = 100
_NOT_BASE64 = bytes(
    byte for byte in range(256) if not bytes([byte]).isalnum() and byte not in b"+/"
)


@cython.final
@cython.cclass
class Part:
    """`text` is UTF-8, and empty for a container or a part that is not text."""

    media_type = cython.declare(bytes, visibility="readonly")
    name = cython.declare(bytes, visibility="readonly")
    text = cython.declare(bytes, visibility="readonly")

    def __init__(self, media_type: bytes, name: bytes) -> None:
        self.media_type = media_type
        self.name = name
        self.text = b""


@cython.final
@cython.cclass
class Body:
    """The `parts` in order, containers too, and the `faults` that were met on the way."""

    parts = cython.declare(list, visibility="readonly")
    faults = cython.declare(list, visibility="readonly")

    def __init__(self, fields: dict[bytes, bytes], content: bytes) -> None:
        self.parts = []
        self.faults = []
        if _media_type(fields.get(b"content-type", b"")).startswith((b"multipart/", b"message/")):
            self._add_container(fields, content)
        else:
            self._add_leaf(fields, content)

    def _add_container(self, fields: dict[bytes, bytes], content: bytes) -> None:
        from fast_mail_parser import ParseError, parse_email_tree

        kind = fields[b"content-type"]
        try:
            tree = parse_email_tree(b"Content-Type: %b\n\n%b" % (kind, content), mode="lazy")
            self._add_tree(tree)
            if not self.faults or any(part.text for part in self.parts):
                return
        except ParseError:
            pass
        # A mail reader may yet find text in it, so read on from each line like a boundary.
        self.faults = [b"broken MIME"]
        self.parts = [Part(_media_type(kind), b"")]
        for piece in (b"\n" + content).split(b"\n--", MOST_PARTS):
            piece = piece.partition(b"\n")[2]
            inner, start = split_message(piece)
            self._add_leaf(dict(inner), piece[start:])

    def _add_tree(self, root: "PyLazyMimePart") -> None:
        waiting = [root]
        while waiting and len(self.parts) < MOST_PARTS:
            node = waiting.pop()
            media_type = _media_type(node.content_type.encode())
            part = Part(media_type, field_text(node.filename.encode()) if node.filename else b"")
            self.parts.append(part)
            waiting += node.children[::-1]
            if media_type.startswith(b"text/"):
                headers = {name.lower(): values[0] for name, values in node.headers.items()}
                kind = headers.get("content-type", "").encode()
                part.text = _text(node.content or b"", kind)
            elif media_type.startswith(b"multipart/") and not node.children:
                self.faults = [b"empty multipart"]

    @cython.cfunc
    def _add_leaf(self, fields: dict[bytes, bytes], content: bytes) -> None:
        kind = fields.get(b"content-type", b"")
        name = _parameter(fields.get(b"content-disposition", b""), b"filename")
        name = name or _parameter(kind, b"name")
        part = Part(_media_type(kind), name and field_text(name))
        self.parts.append(part)
        if not part.media_type.startswith((b"text/", b"multipart/", b"message/")):
            return
        encoding = fields.get(b"content-transfer-encoding", b"").lower().lstrip(b'"')
        if encoding.startswith(b"base64"):
            content = self._from_base64(content)
        elif encoding.startswith(b"quoted"):
            content = a2b_qp(content)
        part.text = _text(content, kind)

    @cython.cfunc
    def _from_base64(self, content: bytes) -> bytes:
        try:
            return a2b_base64(content)
        except Error:
            self.faults.append(b"broken base64")
            letters = content.translate(None, _NOT_BASE64)
            return a2b_base64(letters + b"A" * (-len(letters) & 3))


@cython.cfunc
def _text(content: bytes, kind: bytes) -> bytes:
    text = as_utf8(content, _parameter(kind, b"charset").lower())
    return _with_bare_newlines(text).strip()


@cython.cfunc
def _with_bare_newlines(text: bytes) -> bytes:
    """As text.replace(b"\\r\\n", b"\\n"), in a tenth of the time."""
    data: const_u8p = text
    size: index = len(text)
    found = cython.cast(const_u8p, memchr(data, ord("\r"), size))
    if not found:
        return text
    buffer = bytearray(size)
    out: u8p = buffer
    used: index = 0
    start: index = 0
    while found:
        end: index = found - data
        memcpy(out + used, data + start, end - start)
        used += end - start
        start = end + (data[end + 1] == ord("\n"))
        found = cython.cast(const_u8p, memchr(found + 1, ord("\r"), size - end - 1))
    memcpy(out + used, data + start, size - start)
    joined: bytes = out[: used + size - start]
    return joined


@cython.cfunc
def _media_type(kind: bytes) -> bytes:
    words = kind.partition(b";")[0].lower().split(None, 1)
    return words[0][:_LONGEST_TYPE] if words and words[0].find(b"/") > 0 else PLAIN


@cython.cfunc
def _parameter(value: bytes, name: bytes) -> bytes:
    at = value.lower().find(name + b"=") if len(value) > len(name) else -1
    if at < 0:
        return b""
    rest = value[at + len(name) + 1 :].lstrip()
    if rest.startswith(b'"'):
        return rest[1:].partition(b'"')[0]
    return rest.partition(b";")[0].strip()
