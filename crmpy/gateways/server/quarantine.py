"""Keeping spam in a Maildir, with the envelope that releasing it will need."""

import mailbox
import os

from crmpy.database.files import sync
from crmpy.errors import UnavailableError, describe, printable
from crmpy.mail.splice import with_headers


def prepare(maildir: str) -> None:
    for folder in ("", "tmp", "new", "cur"):
        os.makedirs(os.path.join(maildir, folder), 0o700, exist_ok=True)
    sync(maildir)
    sync(os.path.dirname(os.path.abspath(maildir)))


def keep(maildir: str, message: bytes, sender: str, recipients: list[str]) -> str:
    """Store the message durably, and give its name in the Maildir."""
    envelope = [f"X-CRM114-Envelope-From: <{sender}>"]
    envelope += [f"X-CRM114-Envelope-To: <{recipient}>" for recipient in recipients]
    message = with_headers(message, [printable(line).encode() for line in envelope])
    try:
        # This syncs the file, but not the folder that it is then linked into.
        name = mailbox.Maildir(maildir, create=False).add(message)
        sync(os.path.join(maildir, "new"))
    except (OSError, mailbox.Error) as error:
        raise UnavailableError(f"cannot quarantine: {describe(error)}") from None
    return name
