"""The text of a part, in UTF-8, whatever its charset and its way of wrapping lines."""

from cython.cimports.crmpy.mail.mime.parts import Part

from crmpy.mail.mime.charsets import as_utf8
from crmpy.mail.mime.parts import CALENDAR, HTML, SVG

_DECLARED_WITHIN = 2048
_DEEPEST_QUOTE = 5
# What a reader shows of an invitation, in the order that it does.
_SHOWN = (b"SUMMARY", b"LOCATION", b"DESCRIPTION", b"COMMENT", b"URL", b"ATTACH")
_MOST_OF_EACH = 50


def charset_of(part: Part, content: bytes) -> bytes:
    """A page that was sent with no charset may name its own."""
    if part.charset or part.opens_as not in (HTML, SVG) or content.isascii():
        return part.charset
    opening = content[:_DECLARED_WITHIN].lower()
    declared = opening.partition(b"charset=")[2] or opening.partition(b" encoding=")[2]
    name = b"".join(declared[:60].translate(bytes.maketrans(b"\"'/>;", b"     ")).split()[:1])
    return b"" if name.startswith(b"utf-16") else name


def text_of(part: Part, content: bytes) -> bytes:
    """From the content without its transfer encoding. Of a page, that is its source."""
    if part.opens_as == CALENDAR:
        # A line may be folded in the middle of a character.
        content = content.replace(b"\r\n", b"\n").replace(b"\n ", b"").replace(b"\n\t", b"")
        return _invitation(as_utf8(content, charset_of(part, content)))
    text = as_utf8(content, charset_of(part, content))
    return _unflowed(text) if part.joins_lines else text


def _unflowed(text: bytes) -> bytes:
    """Lines that were broken inside a word (RFC 3676). Other flowed lines read well as they are."""
    text = text.replace(b"\r\n", b"\n").replace(b"\n-- \n", b"\n--\n")
    for depth in range(_DEEPEST_QUOTE, -1, -1):
        if text.find(b" \n" + b">" * depth) >= 0:
            text = text.replace(b" \n%b " % (b">" * depth), b"").replace(b" \n" + b">" * depth, b"")
    return text


def _invitation(calendar: bytes) -> bytes:
    """One with too many properties, or that is no calendar, is read whole."""
    upper = b"\n" + calendar.upper()
    values: dict[bytes, bool] = {}
    for name in _SHOWN:
        start = upper.find(b"\n" + name)
        for _ in range(_MOST_OF_EACH):
            if start < 0:
                break
            end = upper.find(b"\n", start + 1)
            line = calendar[start + len(name) : end - 1 if end > 0 else None]
            if line.startswith((b":", b";")) and b"BINARY" not in upper[start : start + 200]:
                values[_unescaped(_property_value(line))] = True
            start = upper.find(b"\n" + name, start + 1)
        if start >= 0:
            return _unescaped(calendar)
    return b"\n".join(values) if upper.find(b"\nBEGIN:V") >= 0 else calendar


def _property_value(line: bytes) -> bytes:
    """What follows the first colon outside quotes."""
    pieces = line.split(b'"', 20)
    for at in range(0, len(pieces), 2):
        if b":" in pieces[at]:
            return b'"'.join([pieces[at].partition(b":")[2], *pieces[at + 1 :]])
    return line


def _unescaped(value: bytes) -> bytes:
    value = value.replace(b"\\\\", b"\0").replace(b"\\n", b"\n").replace(b"\\N", b"\n")
    return value.replace(b"\\", b"").replace(b"\0", b"\\")
