"""All that `setup` reads from one message's bytes. It runs in a child, under the guard."""

import time
from typing import NamedTuple

from crmpy.accounts.fingerprint import recognise
from crmpy.accounts.roles import Role
from crmpy.database.lesson import Lesson
from crmpy.mail.identity.correspondents import digest_of, sent_digests
from crmpy.mail.mime.addresses import addresses
from crmpy.mail.mime.dates import parse_date
from crmpy.mail.mime.header import field_value
from crmpy.mail.stores.stubs import is_stub

# A clock may be a time zone out. Dates beyond that are forged, to stay at the top of a list.
_MOST_SECONDS_AHEAD = 86_400


class Examined(NamedTuple):
    date: float
    # Today's first, then those of earlier releases. There are none unless it can be learned.
    identities: tuple[bytes, ...] = ()
    # As digests: the sender of mail in Junk, or the recipients and id of mail in Sent.
    contacts: tuple[int, ...] = ()
    # Of mail in Junk or the inbox: what `watch` knows it by, and the verdict in its header.
    fingerprint: bytes = b""
    tag: str = ""
    # Of mail in Junk: what the database, as it stood before this run, has against learning it.
    objection: str = ""


def examine(
    message: bytes, v1_bytes: bytes | None, role: Role, is_inbox: bool, arrived: float | None
) -> tuple[Examined, bytes | None]:
    """With the text to learn, if that is not the message as it is."""
    if role == Role.SENT:
        return Examined(date_of(message, arrived), contacts=tuple(sent_digests(message))), b""
    if not message or message.isspace() or is_stub(message):
        return Examined(0), b""
    lesson = Lesson(message, None, v1_bytes=v1_bytes)
    text = lesson.message
    examined = Examined(date_of(text, arrived), lesson.identities)
    if role == Role.JUNK or is_inbox:
        fingerprint, tag = recognise(message)
        senders = addresses(field_value(text, b"from"))[:1] if role == Role.JUNK else []
        contacts = tuple(map(digest_of, senders))
        examined = examined._replace(contacts=contacts, fingerprint=fingerprint, tag=tag)
    return examined, None if text is message else text


def date_of(message: bytes, arrived: float | None) -> float:
    """By the header first, so that the same mail sorts alike in every store."""
    for value in (
        field_value(message, b"received").rpartition(b";")[2],
        field_value(message, b"date"),
    ):
        if (found := parse_date(value)) and found[0] < time.time() + _MOST_SECONDS_AHEAD:
            return found[0]
    return arrived or 0
