"""Finding the rows that a message has already."""

import sqlite3
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from crmpy.history import store
from crmpy.history.entry import Entry, OwnerOf
from crmpy.history.outcomes import DEFERRED, JUDGED, RETRY_SECONDS

# Of a flood of identical copies, only this many are looked at.
MOST_COPIES = 2000
_KEYS_AT_ONCE = 500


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


def first_sightings(sql: sqlite3.Connection, entries: list[Entry]) -> list[bool]:
    """For each entry, True if it surely has no row to join. Asking at once halves the cost.

    A row that spamd has judged is joined only by a message that carries a verdict.
    """
    seen: set[bytes] = set()
    for column in "identity", "header_key":
        keys = sorted(set(map(attrgetter(column), entries)) - {b""})
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            some = keys[start : start + _KEYS_AT_ONCE]
            query = f"""SELECT DISTINCT {column} FROM messages WHERE {column} != x''
                AND {column} IN (?{", ?" * (len(some) - 1)}) AND outcome != '{JUDGED}'"""
            seen.update(it for (it,) in sql.execute(query, some))
    senders = f"""SELECT DISTINCT envelope_sender FROM messages INDEXED BY by_envelope
        WHERE outcome = '{DEFERRED}'"""
    deferred = {it for (it,) in sql.execute(senders)} if entries else set()
    answers = []
    for entry in entries:
        is_known = entry.identity in seen or entry.header_key in seen
        answers.append(not (is_known or entry.was_judged or entry.envelope_sender in deferred))
        if entry.outcome != JUDGED:
            seen.update(filter(None, (entry.identity, entry.header_key)))
        if entry.outcome == DEFERRED:
            deferred.add(entry.envelope_sender)
    return answers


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
