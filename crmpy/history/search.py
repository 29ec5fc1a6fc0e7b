"""Finding and counting rows of the history."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

from crmpy.history.housekeeping import open_history
from crmpy.history.query import LAST_ID, to_sql
from crmpy.history.query import Query as Query
from crmpy.history.schema import ANY_TRAINING, ANY_VERDICT

# Rows read at once by `stream`, which holds no lock in between.
_BATCH = 2000


@dataclass(frozen=True)
class Row:
    """One message. Its texts come from mail: escape them before showing them."""

    id: int
    time: float
    gateway: str
    user: str
    sender: str
    envelope_sender: str
    recipients: str  # One on each line.
    subject: str
    verdict: str
    pr: float
    reason: str
    outcome: str
    detail: str
    trained: str  # What it was later trained as, if anything.
    identity: bytes  # Empty if it was not judged, or is large, not unsure and not trained yet.
    text_size: int
    attempts: int

    @property
    def addresses(self) -> list[str]:
        return self.recipients.split("\n") if self.recipients else []

    @property
    def correction(self) -> str:
        return self.trained if self.trained != self.verdict else ""


def _rows(sql: sqlite3.Connection, query: Query, rest: str, number: int) -> list[Row]:
    source, trained, values = to_sql(query, in_order=True)
    columns = ", ".join(trained if it.name == "trained" else f"m.{it.name}" for it in fields(Row))
    rows = sql.execute(f"SELECT {columns} {source} {rest}", values | {"number": number})
    return [Row(*row) for row in rows]


def find(sql: sqlite3.Connection, query: Query, most: int) -> list[Row]:
    """The newest rows that match."""
    return _rows(sql, query, "ORDER BY m.id DESC LIMIT :number", most)


def count(sql: sqlite3.Connection, query: Query) -> int:
    source, _, values = to_sql(query)
    return int(sql.execute(f"SELECT count(*) {source}", values).fetchone()[0])


def stream(directory: str, query: Query, most: int | None) -> Iterator[Row]:
    """As `find`, for any number of rows and a reader of any speed."""
    left = LAST_ID if most is None else most
    while left:
        with open_history(directory) as sql:
            rows = find(sql, query, min(left, _BATCH))
        yield from rows
        if len(rows) < _BATCH:
            return
        query, left = replace(query, before_id=rows[-1].id), left - len(rows)


def row_with(sql: sqlite3.Connection, number: int, user: str = "") -> Row | None:
    """With a user, a row that is not theirs is not found."""
    return next(iter(_rows(sql, Query(user=user), "AND m.id = :number", number)), None)


def text_of(sql: sqlite3.Connection, number: int) -> bytes | None:
    row = sql.execute("SELECT message FROM texts WHERE id = ?", [number]).fetchone()
    return row[0] if row else None


def waiting(sql: sqlite3.Connection, text: str, most: int, user: str = "") -> list[Row]:
    """Unsure mail that can be trained and has not been, the least sure first."""
    return _rows(sql, Query(text, user=user, waiting=True), "ORDER BY abs(pr) LIMIT :number", most)


def count_waiting(sql: sqlite3.Connection, text: str = "", user: str = "") -> int:
    return count(sql, Query(text, user=user, waiting=True))


def users(sql: sqlite3.Connection) -> dict[str, int]:
    """Everyone who has mail in the history, with how much."""
    return dict(sql.execute("SELECT user, count(*) FROM owners GROUP BY user"))


def time_span(sql: sqlite3.Connection) -> tuple[float, float] | None:
    """The times of the earliest and the latest row."""
    # Asked for one at a time, each is a look-up in the index. Together they would be a scan.
    each = f"FROM messages INDEXED BY by_verdict WHERE {ANY_VERDICT} AND {ANY_TRAINING}"
    query = f"SELECT (SELECT min(time) {each}), (SELECT max(time) {each})"
    earliest, latest = sql.execute(query).fetchone()
    return None if earliest is None else (earliest, latest)
