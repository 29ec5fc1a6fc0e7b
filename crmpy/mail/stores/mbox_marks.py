"""The marks that stores keep in a message's own header.

A sender can write any field. So each store's fields count only in a file of that store, and only
where that store writes them.
"""

import os

from crmpy.mail.mime.dates import parse_date
from crmpy.mail.mime.header import field_spans, field_value, field_values
from crmpy.mail.stores.marks import NO_MARKS, Marks
from crmpy.mail.stores.store_fields import hex_number, store_fields
from crmpy.mail.stores.thunderbird import ThunderbirdFolder

_TAKEOUT_FIELDS = (b"x-gm-thrid:", b"x-gm-msgid:", b"x-gmail-labels:")
_EVOLUTION_INDEXES = (".cmeta", ".ev-summary", ".ibex.index")


def _takeout_marks(message: bytes, envelope: list[bytes]) -> tuple[bytes, Marks]:
    from crmpy.mail.stores.gmail_labels import label_marks

    fields, message = store_fields(message, _TAKEOUT_FIELDS)
    marks = label_marks(fields.get(b"x-gmail-labels", b""))
    if len(envelope) == 8:
        _, _, _, month, day, time, zone, year = envelope
        arrival = parse_date(b" ".join((day, month, year, time, zone)))
        marks.date = arrival[0] if arrival else None
    return message, marks


def _last(message: bytes, name: bytes) -> str:
    """These stores write below the sender's fields."""
    return b"".join(field_values(message, name)[-1:]).decode(errors="replace")


class MboxMarks:
    """Reads the marks of one file's messages."""

    def __init__(self, path: str) -> None:
        folder, name = os.path.split(path)
        self._thunderbird = ThunderbirdFolder(path)
        self._is_evolutions = any(os.path.exists(path + end) for end in _EVOLUTION_INDEXES)
        self._is_kmails = os.path.exists(os.path.join(folder, f".{name}.index"))

    def take(self, message: bytes, among_others: bool) -> tuple[bytes, Marks]:
        """The message, less what would give its label away, and its marks."""
        envelope = message[: message.find(b"\n", 0, 200) + 1].split(None, 2)
        sender = envelope[1] if len(envelope) > 1 else b"-"
        if sender.endswith(b"@xxx") and sender[:-4].isdigit():
            return _takeout_marks(message, b" ".join(envelope).split())
        if sender == b"-" or self._thunderbird.has_summary:
            return self._thunderbird.take(message)
        if self._is_evolutions:
            marks = Marks()
            bits = hex_number(_last(message, b"x-evolution").partition("-")[2][:4].encode())
            marks.set_bits(bits, answered=1, deleted=2, draft=4, flagged=8, seen=16, spam=128)
            return message, marks
        # By itself, a message under a `From ` line may be on its way to be delivered.
        if among_others and (field_values(message, b"status") or field_values(message, b"x-uid")):
            return message, self._status_marks(message)
        return message, NO_MARKS

    def _status_marks(self, message: bytes) -> Marks:
        """As mutt, Alpine, Dovecot and KMail write them."""
        marks = Marks()
        status, letters = _last(message, b"status"), _last(message, b"x-status")
        marks.seen = "R" in status and status.isupper()
        if not letters.isupper():
            letters = ""
        if self._is_kmails:
            marks.set_letters(letters, deleted="D", answered="A", flagged="G", sent="S", spam="P")
        else:
            marks.set_letters(letters, deleted="D", answered="A", flagged="F", draft="T")
            marks.set_keywords(_last(message, b"x-keywords").replace(",", " ").split())
        return marks


def is_folder_data(message: bytes) -> bool:
    """Whether an mbox's first message is the one in which an IMAP server keeps its counters."""
    subject = field_value(message, b"subject")
    return subject.startswith(b"DON'T DELETE THIS MESSAGE") and bool(
        field_spans(message, b"x-imap")
    )
