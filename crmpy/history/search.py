"""Finding rows of the history."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, fields, replace
from datetime import datetime

from crmpy.errors import InputError
from crmpy.history.housekeeping import open_history
from crmpy.history.words import BLOCK, places, searchable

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
    def addresses(self) -> list[str]:
        return self.recipients.split("\n") if self.recipients else []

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
    values = vars(query) | {f"word{n}": word for n, word in enumerate(words)}
    # `tallies` and `messages` both have these columns.
    kind = [f"{name} = :{name}" for name in ("verdict", "outcome") if values[name]]
    kind += ["trained NOT IN ('', verdict)"] * query.corrected
    of_block = [f"block <= :before_id / {BLOCK}", "latest >= :since"]
    of_row = ["+m.id < :before_id", "time >= :since", *kind]
    of_row += [f"instr(searched, :word{n})" for n in range(len(words))]
    if kind:
        of_block += [f"EXISTS (SELECT 1 FROM tallies WHERE block = b.block AND {_all(kind)})"]
    source, number = "messages m", "m.id"
    if query.user:
        source, number = "owners o INDEXED BY by_user CROSS JOIN messages m ON m.id = o.id", "o.id"
        of_row += ["o.user = :user"]
    select = f"SELECT {_COLUMNS} FROM {source} WHERE {_all(of_row)} AND {number}"
    newest = f"ORDER BY {number} DESC LIMIT :left"
    whole = f"{select} BETWEEN :first AND :first + {BLOCK - 1} {newest}"
    some = f"{select} IN (SELECT :first + value FROM json_each(:places)) {newest}"

    rows: list[Row] = []
    blocks = f"SELECT block, {'words' if words else 'NULL'} FROM blocks b WHERE {_all(of_block)}"
    with closing(sql.execute(f"{blocks} ORDER BY block DESC", values)) as candidates:
        for block, indexed in candidates:
            if found := places(indexed, words):
                # Much of a block is quicker to read in one run.
                few = len(found) < BLOCK // 4
                values.update(first=block * BLOCK, places=few and str(found), left=most - len(rows))
                rows += [Row(*row) for row in sql.execute(some if few else whole, values)]
                if len(rows) == most:
                    break
    return rows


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
