"""Recognising one delivery of a message, wherever it is moved."""

from hashlib import blake2b

from crmpy.mail.mime.fields import split_message
from crmpy.mail.splice import STATUS_HEADER, field_spans

# No mail reader rewrites these. Received tells two deliveries of the same text apart, so that a
# second one, which the filter files elsewhere, does not look like the first one moving.
FINGERPRINT_FIELDS = (b"received", b"message-id", b"date", b"from", b"to", b"subject")
FINGERPRINT_BODY_BYTES = 1024


def recognise(head: bytes) -> tuple[bytes, str]:
    """What identifies one delivery of a message, and the verdict that it was tagged with."""
    fields, start = split_message(head)
    status = b"".join(head[a:b].partition(b":")[2] for a, b in field_spans(head, STATUS_HEADER))
    digest = blake2b(digest_size=16)
    body = head[start : start + FINGERPRINT_BODY_BYTES]
    for part in (*sorted(value for name, value in fields if name in FINGERPRINT_FIELDS), status):
        digest.update(b"".join(part.split()) + b"\n")
    # Cut short, so that line endings make no difference.
    digest.update(b"".join(body.split())[: FINGERPRINT_BODY_BYTES // 4])
    tag = status.lstrip()[:4].lower()
    return digest.digest(), tag.decode() if tag in (b"good", b"spam") else ""
