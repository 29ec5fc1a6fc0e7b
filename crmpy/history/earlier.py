"""Finding the rows that a message has already."""

import sqlite3
from functools import cache
from typing import NamedTuple

from crmpy.history import store
from crmpy.history.entry import Entry, OwnerOf
from crmpy.history.outcomes import RETRY_SECONDS

# Of a flood of identical copies, only this many are looked at.
MOST_COPIES = 2000


class EarlierRow(NamedTuple):
    id: int
    time: float
    verdict: str
    outcome: str
    trained: str
    attempts: int
    gateway: str
    envelope_sender: str
    recipients: str
    detail: str

    @property
    def addresses(self) -> list[str]:
        return self.recipients.split("\n") if self.recipients else []


COLUMNS = ", ".join(EarlierRow._fields)


@cache
def _query(outcomes: tuple[str, ...], condition: str, by_header: bool) -> str:
    which = store.SAME_MESSAGE if by_header else "identity = :identity"
    wanted = ", ".join(map(repr, outcomes))
    ids = f"SELECT id FROM messages WHERE {which} AND outcome IN ({wanted}) LIMIT {MOST_COPIES}"
    return f"SELECT {COLUMNS} FROM ({ids}) JOIN messages USING (id) WHERE time > :since {condition}"


def earlier_rows(
    sql: sqlite3.Connection, entry: Entry, outcomes: tuple[str, ...], same_sender: bool = False
) -> list[EarlierRow]:
    """The same message's recent rows that have one of these outcomes."""
    if not (entry.identity or entry.header_key):
        return []
    condition = "AND envelope_sender = :sender" if same_sender else ""
    values = {
        "identity": entry.identity,
        "header_key": entry.header_key,
        "sender": entry.envelope_sender,
        "since": entry.time - RETRY_SECONDS,
    }
    rows = sql.execute(_query(outcomes, condition, bool(entry.header_key)), values)
    return list(map(EarlierRow._make, rows))


def move_out(sql: sqlite3.Connection, row: EarlierRow, moved: set[str], owner_of: OwnerOf) -> None:
    """Take out of a row those of its recipients who get another."""
    others = [it for it in row.addresses if it not in moved]
    store.update(sql, row.id, recipients="\n".join(others))
    store.drop_owners(sql, row.id, set(map(owner_of, moved)) - set(map(owner_of, others)))
