"""A user's reports: a sketch of each spam that they trained lately, in their own layer's ledger.

A report is made in the transaction that trains the message, and goes when the message does.
A guess is no report.
`site/reporting.py` gathers everyone's for readers.
"""

from collections.abc import Callable
from sqlite3 import Connection

# A campaign lasts days, and this is weeks of one user's corrections. Each message is compared
# with every user's reports, and one user's flood must not slow that.
REPORTS_KEPT = 128


class Reports:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def sketches(self) -> list[bytes]:
        query = "SELECT CAST(sketch AS BLOB) FROM reports WHERE sketch NOT NULL ORDER BY id"
        return [sketch for (sketch,) in self._sql.execute(query)]

    def latest_spam(self, count: int) -> list[tuple[bytes, bytes]]:
        """The identity and text of the latest reports, oldest first."""
        query = """SELECT identity, CAST(message AS BLOB) FROM reports
            JOIN messages USING (id) JOIN contents USING (id) ORDER BY id DESC LIMIT ?"""
        return self._sql.execute(query, [count]).fetchall()[::-1]

    def add_missing(self, sketch_of: Callable[[bytes], bytes | None]) -> None:
        """Report the latest spam. `sketch_of` gives None for one that does not count."""
        unreported = self._sql.execute(
            """SELECT id FROM contents WHERE spam = 1 AND teacher = 0 AND id NOT IN
            (SELECT id FROM guesses) ORDER BY id DESC LIMIT ?""",
            [REPORTS_KEPT],
        )
        rows = {row for (row,) in unreported}
        rows -= {row for (row,) in self._sql.execute("SELECT id FROM reports")}
        for row in sorted(rows):
            query = "SELECT CAST(message AS BLOB) FROM contents WHERE id = ?"
            (message,) = self._sql.execute(query, [row]).fetchone()
            self._sql.execute("INSERT INTO reports VALUES (?, ?)", [row, sketch_of(message)])
        if rows:
            latest = "SELECT id FROM reports ORDER BY id DESC LIMIT ?"
            self._sql.execute(f"DELETE FROM reports WHERE id NOT IN ({latest})", [REPORTS_KEPT])

    def clear(self) -> None:
        self._sql.execute("DELETE FROM reports")
