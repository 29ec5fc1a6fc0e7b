"""What makes two copies the same message, wherever each was stored."""

from mmh3 import mmh3_x64_128

from crmpy.mail.fields import split_message
from crmpy.mail.tags import without_cache_id, without_verdict_tags

_AUTHOR_FIELDS = frozenset((b"from", b"to", b"cc", b"date", b"subject", b"message-id", b":"))
_CHUNK = 1 << 20


def identity(message: bytes) -> bytes:
    """A 16-byte digest of the body and the author's main fields.

    Line endings, mbox framing and quoting, blank lines around the body, other fields and the
    marks that filters leave make no difference.
    """
    fields, start = split_message(message)
    digest = mmh3_x64_128()
    for name, value in sorted([field for field in fields if field[0] in _AUTHOR_FIELDS]):
        if name == b"subject":
            value = without_verdict_tags(value)
        elif name == b"message-id":
            value = without_cache_id(value)
        if value:
            digest.update(b"%b:%b\n" % (name, b"".join(value.split())))
    digest.update(b"\n")
    # In whole lines, a piece at a time, so that a huge message is never copied whole.
    while start < len(message):
        end = message.find(b"\n", start + _CHUNK) + 1 or len(message)
        digest.update(_unquoted(message[start:end]).replace(b"\r", b"").replace(b"\n", b""))
        start = end
    return digest.digest()


def _unquoted(lines: bytes) -> bytes:
    """Without any `>` before `From `, since mbox writers differ in how many they add."""
    if b">From " not in lines:
        return lines
    return b"From ".join([piece.rstrip(b">") for piece in lines.split(b">From ")])
