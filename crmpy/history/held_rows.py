"""The row of a held message follows its release or purge."""

import sqlite3

from crmpy.history import store
from crmpy.history.earlier import COLUMNS, EarlierRow, move_out
from crmpy.history.entry import Entry, OwnerOf
from crmpy.history.outcomes import PARTLY_PURGED, PARTLY_RELEASED, PURGED
from crmpy.history.schema import WAS_HELD

_ROWS = f"SELECT {COLUMNS} FROM messages INDEXED BY by_held_id WHERE detail = ? AND {WAS_HELD}"
_FACTS = f"SELECT {', '.join(Entry._fields[:-3])}, x'' FROM messages WHERE id = ?"


def add_outcome(sql: sqlite3.Connection, fields: list[bytes], owner_of: OwnerOf) -> None:
    """If the outcome is only for some recipients, they get a row of their own."""
    _, held_id, outcome, *only_for = (it.decode(errors="replace") for it in fields)
    for row in map(EarlierRow._make, sql.execute(_ROWS, [held_id]).fetchall()):
        if not only_for:
            was_partly = outcome == PURGED and row.outcome in (PARTLY_RELEASED, PARTLY_PURGED)
            change = "UPDATE messages SET outcome = ? WHERE id = ?"
            sql.execute(change, [PARTLY_PURGED if was_partly else outcome, row.id])
        elif (theirs := set(only_for).intersection(row.addresses)) and theirs != {*row.addresses}:
            facts = sql.execute(_FACTS, [row.id]).fetchone()
            whole = Entry._make([*facts, set(map(owner_of, theirs)) - {""}, False])
            part = whole._replace(outcome=outcome, detail="", recipients="\n".join(sorted(theirs)))
            store.insert(sql, [part])
            move_out(sql, row, theirs, owner_of)
