"""Keeping spam in a Maildir, with the envelope that releasing it will need."""

import mailbox
import os
import re
from collections.abc import Sequence

from crmpy.database.files import sync
from crmpy.errors import UnavailableError, describe, printable
from crmpy.mail.mime.header import field_value, field_values
from crmpy.mail.splice import with_headers, without_headers

SENDER_FIELD = b"X-CRM114-Envelope-From"
RECIPIENT_FIELD = b"X-CRM114-Envelope-To"
# How `printable` writes an envelope's bytes that were not UTF-8.
_ESCAPED_BYTE = re.compile(rb"\\udc([89a-f][0-9a-f])")


def prepare(maildir: str) -> None:
    for folder in ("", "tmp", "new", "cur"):
        os.makedirs(os.path.join(maildir, folder), 0o700, exist_ok=True)
    sync(maildir)
    sync(os.path.dirname(os.path.abspath(maildir)))


def with_envelope(message: bytes, sender: str, recipients: Sequence[str]) -> bytes:
    """The message with this envelope, in place of any that it had."""
    bare = without_headers(without_headers(message, SENDER_FIELD), RECIPIENT_FIELD)
    fields = [(SENDER_FIELD, sender), *((RECIPIENT_FIELD, it) for it in recipients)]
    return with_headers(bare, [b"%b: <%b>" % (n, printable(it).encode()) for n, it in fields])


def envelope_of(message: bytes) -> tuple[str, tuple[str, ...]]:
    """The sender and the recipients that `with_envelope` wrote."""
    recipients = field_values(message, RECIPIENT_FIELD)
    return _address(field_value(message, SENDER_FIELD)), tuple(map(_address, recipients))


def _address(value: bytes) -> str:
    bare = value.removeprefix(b"<").removesuffix(b">")
    unescaped = _ESCAPED_BYTE.sub(lambda it: bytes([int(it[1], 16)]), bare)
    return unescaped.decode(errors="surrogateescape")


def keep(maildir: str, message: bytes, sender: str, recipients: list[str]) -> str:
    """Store durably a message that has its verdict header, and give its name in the Maildir."""
    try:
        name = mailbox.Maildir(maildir, create=False).add(
            with_envelope(message, sender, recipients)
        )
        # The library's own fsync reaches neither the folder nor, on macOS, the disk.
        sync(os.path.join(maildir, "new"))
    except (OSError, mailbox.Error) as error:
        raise UnavailableError(f"cannot quarantine: {describe(error)}") from None
    return name
