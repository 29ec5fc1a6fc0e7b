"""What a scan has done: said as it happens, and counted by the day for `status`."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date

from crmpy.mail.mime.charsets import field_text
from crmpy.mail.mime.header import field_value
from crmpy.watch.moves import Copy

Say = Callable[[str], None]

DAYS_KEPT = 7
MOST_LOST_NAMED = 20
_LONGEST_FIELD, _LONGEST_SHOWN = 1000, 100


def describe_mail(message: bytes) -> str:
    """Its sender and subject. This is text from mail: escape it before showing it."""
    sender, subject = (
        " ".join(field_text(value[:_LONGEST_FIELD]).decode(errors="replace").split())
        for value in (field_value(message, b"from"), field_value(message, b"subject"))
    )
    return f'{sender[:_LONGEST_SHOWN] or "no sender"}, "{subject[:_LONGEST_SHOWN]}"'


def summary(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {what}" for what, count in sorted((+counts).items()))


class ScanActivity:
    """That of one scan. In a dry run, it says what would be done."""

    def __init__(self, sql: sqlite3.Connection, now: float, say: Say, is_dry: bool) -> None:
        self._sql = sql
        self._now = now
        self._today = date.fromtimestamp(now).toordinal()
        self._say = say
        self._is_dry = is_dry
        self._done: Counter[str] = Counter()

    def _worded(self, what: str) -> str:
        return f"would be {what}" if self._is_dry else what

    def count(self, what: str, number: int = 1) -> None:
        if not number:
            return
        self._done[self._worded(what)] += number
        with self._sql:
            self._sql.execute(
                "INSERT OR REPLACE INTO activity VALUES (?, ?, ?)",
                (self._today, what, self.today(what) + number),
            )

    def name(self, what: str, descriptions: Iterable[str]) -> None:
        """Count messages, and say which they are."""
        descriptions = list(descriptions)
        self.count(what, len(descriptions))
        for description in descriptions:
            self._say(f"{self._worded(what)}: {description}")

    def today(self, what: str) -> int:
        query = "SELECT total(count) FROM activity WHERE day = ? AND what = ?"
        return int(self._sql.execute(query, (self._today, what)).fetchone()[0])

    def say_summary(self) -> None:
        if text := summary(self._done):
            self._say(text)

    def note_lost(self, copy: Copy, message: bytes, folder: str) -> None:
        """Good mail seems to be lying in Junk."""
        description = describe_mail(message)
        with self._sql:
            is_new = self._sql.execute(
                "INSERT OR IGNORE INTO lost VALUES (?, ?, ?)",
                (copy.fingerprint, self._now, description),
            ).rowcount
        if is_new:
            self._say(f"perhaps good mail, in {folder}: {description}")

    def expire(self) -> None:
        with self._sql:
            self._sql.execute("DELETE FROM activity WHERE day <= ?", (self._today - DAYS_KEPT,))
            self._sql.execute(
                """DELETE FROM lost WHERE NOT EXISTS (
                    SELECT 1 FROM copies JOIN folders ON folder = folders.id
                    WHERE fingerprint = lost.fingerprint AND role = 'junk')"""
            )

    def by_day(self) -> list[tuple[int, str, int]]:
        """(the day's ordinal, what, how many)."""
        return self._sql.execute("SELECT * FROM activity").fetchall()

    def lost(self) -> list[str]:
        """The newest of what is still in Junk."""
        query = "SELECT description FROM lost ORDER BY time DESC LIMIT ?"
        return [description for (description,) in self._sql.execute(query, (MOST_LOST_NAMED,))]
