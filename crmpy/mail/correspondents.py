"""Whom the user has written to, and what in, as digests that name nobody."""

from mmh3 import hash64

from crmpy.mail.fields import split_message, with_line_feeds

_RECIPIENT_FIELDS = (b"to", b"cc", b"bcc")


def digest_of(address_or_id: bytes) -> int:
    """63 bits, so that SQLite can hold it."""
    return hash64(address_or_id.lower(), signed=False)[0] >> 1


def sent_digests(message: bytes) -> list[int]:
    """Those of a sent message's recipients and of its Message-ID."""
    from email.utils import getaddresses

    fields = split_message(with_line_feeds(message))[0]
    values = [value.decode("latin-1") for name, value in fields if name in _RECIPIENT_FIELDS]
    found = [address.encode("latin-1") for _, address in getaddresses(values) if "@" in address]
    found += [value for name, value in fields if name == b"message-id" and value]
    return [digest_of(text) for text in found]
