"""Whom the user has written to, and what in, as digests that name nobody."""

from mmh3 import mmh3_x64_128_utupledigest

from crmpy.mail.mime.addresses import addresses
from crmpy.mail.mime.fields import split_message, with_line_feeds

_RECIPIENT_FIELDS = (b"to", b"cc", b"bcc")
_MOST_IDS = 4


def digest_of(address_or_id: bytes) -> int:
    """63 bits, so that SQLite can hold it."""
    return mmh3_x64_128_utupledigest(address_or_id.lower())[0] >> 1


def id_digests(value: bytes) -> list[int]:
    """Those of the last few Message-IDs in a field's value."""
    return [digest_of(piece.partition(b">")[0]) for piece in value.split(b"<")[1:][-_MOST_IDS:]]


def sent_digests(message: bytes) -> list[int]:
    """Those of a sent message's recipients and of its Message-ID."""
    digests: list[int] = []
    for name, value in split_message(with_line_feeds(message))[0]:
        if name in _RECIPIENT_FIELDS:
            digests += map(digest_of, addresses(value))
        elif name == b"message-id":
            digests += id_digests(value)
    return digests
