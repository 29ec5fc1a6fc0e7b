"""Describing a message that seems misfiled, so that the user can find it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from crmpy.mail.mime.charsets import field_text
from crmpy.mail.mime.header import field_value
from crmpy.onboarding.fates import FolderTally
from crmpy.onboarding.spool import Catalogue, MailSpool

_LONGEST_FIELD = 300
_YEAR_9999 = 253_370_764_800


class Suspect(NamedTuple):
    """`sender`, `subject` and `message_id` come from mail: escape them before showing them."""

    # "spam", "good", or "both" for a message that lies in Junk and among good mail.
    looks_like: str
    account: str
    folder: str
    source: str
    date: str
    sender: str
    subject: str
    message_id: str


def describe_suspect(
    spool: MailSpool, mail: Catalogue, index: int, tallies: Sequence[FolderTally]
) -> Suspect:
    number, tally = mail.ids[index], tallies[mail.folders[index]]
    message, when = spool.text(number), float(mail.dates[index])
    return Suspect(
        "both" if mail.in_both[index] else "good" if mail.spam[index] else "spam",
        tally.source.name,
        tally.folder.name,
        spool.location(number),
        datetime.fromtimestamp(when, UTC).date().isoformat() if 0 < when < _YEAR_9999 else "",
        *(_text(field_value(message, name)) for name in (b"from", b"subject", b"message-id")),
    )


def _text(value: bytes) -> str:
    return " ".join(field_text(value[:_LONGEST_FIELD]).decode(errors="replace").split())
