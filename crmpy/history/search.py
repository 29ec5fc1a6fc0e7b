"""Finding rows of the history."""

import re
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import datetime

from crmpy.errors import InputError
from crmpy.history.housekeeping import open_history
from crmpy.history.store import BLOCK, searchable

MOST_WORDS = 12
# Rows read at once by `stream`, which holds no lock in between.
_BATCH = 2000
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_LAST_ID = (1 << 63) - 1


@dataclass(frozen=True)
class Row:
    """One verdict. Its texts come from mail: escape them before showing them."""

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
    identity: bytes
    text_size: int

    @property
    def correction(self) -> str:
        return self.trained if self.trained != self.verdict else ""


_COLUMNS = ", ".join(f"m.{field.name}" for field in fields(Row))


@dataclass(frozen=True)
class Query:
    """Each word of `text` must be within the sender, a recipient or the subject, in any case."""

    text: str = ""
    verdict: str = ""
    outcome: str = ""
    user: str = ""
    corrected: bool = False
    since: float = 0.0
    before_id: int = _LAST_ID


def moment(text: str) -> float:
    """The time that a user means by 90m, 2 days, today, yesterday or an ISO date and time."""
    words = text.strip().lower()
    if words in ("today", "yesterday"):
        day = datetime.now().toordinal() - (words == "yesterday")
        return datetime.fromordinal(day).timestamp()
    if found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([a-z]+?)s?(?: ago)?", words):
        for unit, seconds in _UNITS.items():
            if unit.startswith(found[2]):
                return time.time() - float(found[1]) * seconds
    try:
        return datetime.fromisoformat(words.upper()).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"{text!r} is not a time, like 90m, 12h, 7d, yesterday or 2026-04-01"
        ) from None


def find(sql: sqlite3.Connection, query: Query, most: int) -> list[Row]:
    """The newest rows that match. Blocks that cannot hold one are passed over."""
    words = sorted(set(searchable(query.text).split()), key=len, reverse=True)
    if len(words) > MOST_WORDS:
        raise InputError(f"a search can have at most {MOST_WORDS} words")
    values = vars(query) | {f"word{n}": word for n, word in enumerate(words)} | {"most": most}
    # `tallies` and `messages` both have these columns.
    kind = [f"{name} = :{name}" for name in ("verdict", "outcome") if values[name]]
    kind += ["trained NOT IN ('', verdict)"] * query.corrected
    conditions = [f"block <= :before_id / {BLOCK}", "latest >= :since"]
    if kind:
        conditions += [f"EXISTS (SELECT 1 FROM tallies WHERE block = b.block AND {_all(kind)})"]
    conditions += [f"instr(words, :word{n})" for n in range(len(words))]
    conditions += ["+m.id < :before_id", "time >= :since", *kind]
    conditions += [f"instr(searched, :word{n})" for n in range(len(words))]
    in_block = f"BETWEEN block * {BLOCK} AND block * {BLOCK} + {BLOCK - 1}"
    source, order = f"messages m ON m.id {in_block}", "m.id"
    if query.user:
        source = f"""owners o INDEXED BY by_user ON o.user = :user AND o.id {in_block}
            CROSS JOIN messages m ON m.id = o.id"""
        order = "o.id"
    statement = f"""SELECT {_COLUMNS} FROM blocks b CROSS JOIN {source}
        WHERE {_all(conditions)} ORDER BY block DESC, {order} DESC LIMIT :most"""
    return [Row(*row) for row in sql.execute(statement, values)]


def _all(conditions: list[str]) -> str:
    return " AND ".join(conditions)


def stream(directory: str, query: Query, most: int | None) -> Iterator[Row]:
    """As `find`, for any number of rows and a reader of any speed."""
    left = _LAST_ID if most is None else most
    while left:
        with open_history(directory) as sql:
            rows = find(sql, query, min(left, _BATCH))
        yield from rows
        if len(rows) < _BATCH:
            return
        query, left = replace(query, before_id=rows[-1].id), left - len(rows)


def row_with(sql: sqlite3.Connection, number: int) -> Row | None:
    row = sql.execute(f"SELECT {_COLUMNS} FROM messages m WHERE id = ?", [number]).fetchone()
    return Row(*row) if row else None


def text_of(sql: sqlite3.Connection, number: int) -> bytes | None:
    row = sql.execute("SELECT message FROM texts WHERE id = ?", [number]).fetchone()
    return row[0] if row else None


def _waiting(text: str) -> tuple[str, list[bytes]]:
    words = searchable(text).split()[:MOST_WORDS]
    conditions = ["text_size > 0", "trained = ''", *["instr(searched, ?)"] * len(words)]
    return f"FROM messages m INDEXED BY waiting WHERE {_all(conditions)}", words


def waiting(sql: sqlite3.Connection, text: str, most: int) -> list[Row]:
    """Unsure mail that can be trained and has not been, the least sure first."""
    source, words = _waiting(text)
    rows = sql.execute(f"SELECT {_COLUMNS} {source} ORDER BY abs(pr) LIMIT ?", [*words, most])
    return [Row(*row) for row in rows]


def count_waiting(sql: sqlite3.Connection, text: str = "") -> int:
    source, words = _waiting(text)
    return int(sql.execute(f"SELECT count(*) {source}", words).fetchone()[0])


def outcomes(sql: sqlite3.Connection) -> list[str]:
    return [it for (it,) in sql.execute("SELECT DISTINCT outcome FROM tallies ORDER BY 1")]
