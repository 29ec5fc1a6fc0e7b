"""Recognising a large message by its header, without the cost of digesting all of it."""

from crmpy.mail.identity.abridge import VERBATIM
from crmpy.mail.identity.digest import identity
from crmpy.mail.mime.header import field_value, header_end, header_start
from crmpy.mail.splice import without_headers

# The history takes the identity of a message up to this size, and of any whose text it keeps.
LONGEST_DIGESTED = 32 << 10
# From this size it takes the header key too, as another copy of the message may be over that.
SHORTEST_KEYED = 24 << 10
_BODY_BYTES = 4 << 10
# A message that is to be forgotten may be given as this and its header key alone.
KEY_ONLY = b"header key: "


def header_key(message: bytes) -> bytes:
    """The same for every copy of a message, abridged or not. Other messages rarely share it.

    It is empty if the header is so long that abridging would change it.
    """
    opening = message[:VERBATIM]
    if (end := header_end(opening, header_start(opening))) == VERBATIM:
        return b""
    header = without_headers(opening[:end], b"content-")  # So that no MIME part is looked for.
    # Without a Message-ID, the header alone does not tell two messages apart.
    body = b"" if field_value(header, b"message-id") else opening[end : end + 2 * _BODY_BYTES]
    return identity(header + b"\n" + body.translate(None, b"\r\n>")[:_BODY_BYTES])


def header_key_of_lesson(message: bytes) -> bytes:
    """Empty if it is too short to be a large message, even without the fields that servers add."""
    return header_key(message) if len(message) >= SHORTEST_KEYED // 3 else b""
