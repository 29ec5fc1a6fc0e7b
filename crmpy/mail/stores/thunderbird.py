"""What Thunderbird says of its mail.

In a local folder, each message's X-Mozilla fields are kept up to date. In the offline copy of an
IMAP folder they always say "read", and mail that has left the folder stays in the file until that
is compacted. There, only the folder's summary, NAME.msf, tells the truth.
"""

import os
from functools import cached_property

from crmpy.mail.mime.dates import parse_date
from crmpy.mail.mime.header import field_value
from crmpy.mail.stores.marks import NO_MARKS, Marks
from crmpy.mail.stores.store_fields import hex_number, store_fields

_FIELDS = (b"x-mozilla-", b"x-account-key:", b"x-uidl:")
_MESSAGES = b"ns:msg:db:row:scope:msgs:all"
_COLUMNS = (b"message-id", b"date", b"flags", b"keywords", b"junkscore")
# Only the summary of an IMAP folder has this column.
_IMAP_COLUMN = b"=imapFlags)"
# nsMsgMessageFlags.idl. A message is deleted if expunged here, or flagged so on the server.
_BITS = {"seen": 1, "answered": 2, "flagged": 4, "deleted": 0x8 | 0x200000}
_LARGEST_SUMMARY = 256 << 20

# Each message's marks, by its Message-ID or else by its date.
_Summary = dict[bytes | int, Marks]


def _marks(bits: int, keywords: bytes) -> Marks:
    marks = Marks()
    marks.set_bits(bits, **_BITS)
    marks.set_keywords(keywords.decode(errors="replace").split())
    return marks


class ThunderbirdFolder:
    """An mbox or a maildir that may be Thunderbird's."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.has_summary = os.path.exists(path + ".msf")
        self._is_offline_copy = "/ImapMail/" in os.path.abspath(path)

    def take(self, message: bytes) -> tuple[bytes, Marks]:
        """The message without Thunderbird's fields, and its marks."""
        fields, message = store_fields(message, _FIELDS)
        if self._imap_summary is not None:
            return message, _look_up(message, self._imap_summary)
        if b"x-mozilla-status" not in fields and not self._is_offline_copy:
            return message, NO_MARKS
        status, more = (fields.get(it, b"") for it in (b"x-mozilla-status", b"x-mozilla-status2"))
        marks = _marks(hex_number(status) | hex_number(more), fields.get(b"x-mozilla-keys", b""))
        if self._is_offline_copy:
            marks.seen, marks.may_have_left = None, True
        return message, marks

    @cached_property
    def _imap_summary(self) -> _Summary | None:
        """None if the folder is a local one, or its summary is missing or is not one."""
        try:
            with open(self._path + ".msf", "rb") as file:
                text = file.read(_LARGEST_SUMMARY)
        except OSError:
            return None
        is_whole = len(text) < _LARGEST_SUMMARY
        return _read_summary(text) if is_whole and _IMAP_COLUMN in text else None


def _read_summary(text: bytes) -> _Summary:
    from crmpy.mail.stores.mork import read_table  # Its patterns take long to compile.

    summary: _Summary = {}
    for row in read_table(text, _MESSAGES, 1, _COLUMNS):
        message_id, date, flags, keywords, score = (row.get(it, b"") for it in _COLUMNS)
        marks = _marks(hex_number(flags), keywords + b" junk" * (score == b"100"))
        # Thunderbird makes up such an id for a message that has none.
        key = hex_number(date) if message_id.startswith(b"md5:") else _bare_id(message_id)
        if key not in summary or not marks.deleted:
            summary[key] = marks
    return summary


def _look_up(message: bytes, summary: _Summary) -> Marks:
    message_id = _bare_id(field_value(message, b"message-id"))
    date = None if message_id else parse_date(field_value(message, b"date"))
    if found := summary.get(date[0] if date else message_id):
        return found
    marks = Marks()
    marks.deleted = bool(message_id or date)
    marks.may_have_left = not marks.deleted
    return marks


def _bare_id(value: bytes) -> bytes:
    """Without brackets and what follows them, and cut short, as a summary's long values are."""
    return b"".join(value[:512].split()).removeprefix(b"<").partition(b">")[0][:256]
