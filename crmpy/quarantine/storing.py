"""Keeping spam in a Maildir, with the envelope that releasing it will need."""

import mailbox
import os
import time

from crmpy.database.files import sync
from crmpy.errors import UnavailableError, describe, printable
from crmpy.mail.identity.digest import identity
from crmpy.mail.mime.header import field_spans, header_end
from crmpy.mail.splice import with_headers

SENDER_FIELD = b"X-CRM114-Envelope-From"
RECIPIENT_FIELD = b"X-CRM114-Envelope-To"
# A folder in the Maildir, with an empty file for each message that was released lately.
RELEASED = "released"
# As long as Postfix keeps trying to deliver a message.
RELEASE_SECONDS = 5 * 86_400


def prepare(maildir: str) -> None:
    for folder in ("", "tmp", "new", "cur"):
        os.makedirs(os.path.join(maildir, folder), 0o700, exist_ok=True)
    sync(maildir)
    sync(os.path.dirname(os.path.abspath(maildir)))


def with_envelope(message: bytes, sender: str, recipients: list[str]) -> bytes:
    fields = [(SENDER_FIELD, sender), *((RECIPIENT_FIELD, it) for it in recipients)]
    return with_headers(message, [b"%b: <%b>" % (n, printable(it).encode()) for n, it in fields])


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


def release_mark(maildir: str, message: bytes) -> str:
    """The path of the file that says that this message was released.

    It is named for the subject and the body, since an MTA may add or rewrite any other field.
    """
    subject = b"".join(message[start:end] for start, end in field_spans(message, b"subject", 1))
    return os.path.join(maildir, RELEASED, identity(subject + message[header_end(message) :]).hex())


def was_released(maildir: str, message: bytes) -> bool:
    """Whether this is a released message on its way back, which must not be held again."""
    try:
        # Most quarantines have released nothing, and then the message need not be read.
        os.stat(os.path.join(maildir, RELEASED))
        return time.time() - os.stat(release_mark(maildir, message)).st_mtime < RELEASE_SECONDS
    except OSError:
        return False
