"""The marks that stores keep in a message's own header.

A sender can write any field. So each store's fields count only in a file of that store, and only
where that store writes them.
"""

import os

from crmpy.mail.mime.dates import moment
from crmpy.mail.mime.header import field_spans, field_value, field_values, header_start
from crmpy.mail.stores.marks import NO_MARKS, Marks

_THUNDERBIRD_FIELDS = (b"x-mozilla-", b"x-account-key:", b"x-uidl:")
_TAKEOUT_FIELDS = (b"x-gm-thrid:", b"x-gm-msgid:", b"x-gmail-labels:")
_EVOLUTION_INDEXES = (".cmeta", ".ev-summary", ".ibex.index")
_MOST_OWN_FIELDS = 8


def _own_fields(message: bytes, names: tuple[bytes, ...]) -> tuple[dict[bytes, bytes], bytes]:
    """The store's fields, which stand above all that was delivered; and the message without."""
    fields: dict[bytes, bytes] = {}
    top = at = header_start(message)
    for start, end in field_spans(message, b"x-", _MOST_OWN_FIELDS, top):
        field = message[start:end]
        name, _, value = field.partition(b":")
        if start != at or not field.lower().startswith(names) or name.lower() in fields:
            break
        fields[name.lower()], at = value.strip(), end
    return fields, message[:top] + message[at:] if fields else message


def _bits(digits: bytes) -> int:
    try:
        return int(digits[:8], 16)
    except ValueError:
        return 0


def thunderbird_marks(message: bytes) -> tuple[bytes, Marks]:
    """The message without Thunderbird's fields, and what they say (nsMsgMessageFlags.idl)."""
    fields, message = _own_fields(message, _THUNDERBIRD_FIELDS)
    if b"x-mozilla-status" not in fields:
        return message, NO_MARKS
    bits = _bits(fields[b"x-mozilla-status"]) | _bits(fields.get(b"x-mozilla-status2", b""))
    marks = Marks()
    # Expunged here, or deleted on the IMAP server.
    marks.set_bits(bits, seen=1, answered=2, flagged=4, deleted=0x8 | 0x200000)
    marks.set_keywords(fields.get(b"x-mozilla-keys", b"").decode(errors="replace").split())
    return message, marks


def _takeout_marks(message: bytes, envelope: list[bytes]) -> tuple[bytes, Marks]:
    from crmpy.mail.stores.gmail_labels import label_marks

    fields, message = _own_fields(message, _TAKEOUT_FIELDS)
    marks = label_marks(fields.get(b"x-gmail-labels", b""))
    if len(envelope) == 8:
        _, _, _, month, day, time, zone, year = envelope
        arrival = moment(b" ".join((day, month, year, time, zone)))
        marks.date = arrival[0] if arrival else None
    return message, marks


def _last(message: bytes, name: bytes) -> str:
    """These stores write below the sender's fields."""
    return b"".join(field_values(message, name)[-1:]).decode(errors="replace")


class MboxMarks:
    """Reads the marks of one file's messages."""

    def __init__(self, path: str) -> None:
        folder, name = os.path.split(path)
        self._is_thunderbirds = os.path.exists(path + ".msf")
        self._is_evolutions = any(os.path.exists(path + end) for end in _EVOLUTION_INDEXES)
        self._is_kmails = os.path.exists(os.path.join(folder, f".{name}.index"))

    def take(self, message: bytes, among_others: bool) -> tuple[bytes, Marks]:
        """The message, less what would give its label away, and its marks."""
        envelope = message[: message.find(b"\n", 0, 200) + 1].split(None, 2)
        sender = envelope[1] if len(envelope) > 1 else b"-"
        if sender.endswith(b"@xxx") and sender[:-4].isdigit():
            return _takeout_marks(message, b" ".join(envelope).split())
        if sender == b"-" or self._is_thunderbirds:
            return thunderbird_marks(message)
        if self._is_evolutions:
            marks = Marks()
            bits = _bits(_last(message, b"x-evolution").partition("-")[2][:4].encode())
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
