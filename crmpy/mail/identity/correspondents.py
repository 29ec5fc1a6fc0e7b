"""Whom the user has written to, and what in, as digests that name nobody."""

from mmh3 import mmh3_x64_128_utupledigest

from crmpy.mail.mime.addresses import addresses
from crmpy.mail.mime.fields import split_message
from crmpy.mail.mime.header import with_line_feeds

_RECIPIENT_FIELDS = (b"to", b"cc", b"bcc")
_OWN_FIELDS = (b"from", b"sender")
_MOST_OWN = 4
_MOST_IDS = 4


def digest_of(address_or_id: bytes) -> int:
    """63 bits, so that SQLite can hold it."""
    return mmh3_x64_128_utupledigest(address_or_id.lower())[0] >> 1


def own_digest(address: bytes) -> int:
    """That of an address which the user writes from."""
    return digest_of(b"own " + address)


def id_digests(value: bytes) -> list[int]:
    """Those of the last few Message-IDs in a field's value."""
    return [digest_of(piece.partition(b">")[0]) for piece in value.split(b"<")[1:][-_MOST_IDS:]]


def sent_digests(message: bytes) -> list[int]:
    """Those of a sent message's own addresses, its other recipients and its Message-ID."""
    own: list[bytes] = []
    recipients: list[bytes] = []
    ids: list[int] = []
    for name, value in split_message(with_line_feeds(message))[0]:
        if name in _RECIPIENT_FIELDS:
            recipients += addresses(value)
        elif name in _OWN_FIELDS:
            own += addresses(value, _MOST_OWN)
        elif name == b"message-id":
            ids += id_digests(value)
    others = [digest_of(address) for address in recipients if address not in own]
    return [*map(own_digest, own), *others, *ids]
