"""history/history.sqlite: a row for each message, in the order of their arrival.

There is no full-text index. It would keep the words of erased rows, and could not find a part of
a word. A search reads the column `searched`, which is quick enough for a million rows.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import floor

from crmpy.history.entry import Entry
from crmpy.history.erasable import open_erasable
from crmpy.history.schema import FORMAT, SCHEMA
from crmpy.history.schema import WIDEST_PR as WIDEST_PR
from crmpy.history.text import searchable
from crmpy.history.upgrade import upgrade_store

FILE_NAME = "history.sqlite"
# The rows of one message, given its :identity and its :header_key. Either may be empty.
SAME_MESSAGE = """(identity = :identity AND identity != x''
    OR header_key = :header_key AND header_key != x'' AND x'' IN (identity, :identity))"""
_INSERT = f"""INSERT INTO messages (id, trained, attempts, whole_pr, text_size, searched,
    {", ".join(Entry._fields[:-3])}) VALUES (?{", ?" * 19})"""


@contextmanager
def connected(folder: str | None) -> Iterator[sqlite3.Connection]:
    """The store in a folder whose write lock is held, or with None an empty one."""
    path = folder and os.path.join(folder, FILE_NAME)
    with open_erasable(path, FORMAT, "remove it to start a new history") as (sql, found):
        sql.execute("PRAGMA cache_size = -32768")
        if not found:
            sql.executescript(f"BEGIN; {SCHEMA} COMMIT;")
        elif found < FORMAT:
            upgrade_store(sql)
        yield sql


def whole_pr(pr: float) -> int:
    return floor(pr) if -WIDEST_PR < pr < WIDEST_PR else WIDEST_PR if pr > 0 else -WIDEST_PR


def _row(entry: Entry, number: int, trained: str, attempts: int) -> tuple[object, ...]:
    searched = searchable(entry.sender, entry.envelope_sender, entry.recipients, entry.subject)
    return (number, trained, attempts, whole_pr(entry.pr), len(entry.text), searched, *entry[:-3])


def insert(
    sql: sqlite3.Connection,
    entries: Sequence[Entry],
    first_id: int = 0,
    trained: str = "",
    attempts: int = 1,
) -> None:
    """Their ids follow the last that was ever used, unless `first_id` is given."""
    if not entries:
        return
    next_id = "SELECT ifnull(max(seq), 0) + 1 FROM sqlite_sequence"
    numbered = list(enumerate(entries, first_id or sql.execute(next_id).fetchone()[0]))
    sql.executemany(_INSERT, [_row(it, number, trained, attempts) for number, it in numbered])
    owners = [(number, user, trained) for number, it in numbered for user in it.owners]
    sql.executemany("INSERT INTO owners VALUES (?, ?, ?)", owners)
    sql.executemany(
        "INSERT INTO texts VALUES (?, ?)", [(n, it.text) for n, it in numbered if it.text]
    )


def update(sql: sqlite3.Connection, number: int, **columns: object) -> None:
    """Set these columns, and renew `searched`."""
    changes = ", ".join(f"{name} = ?" for name in columns)
    sql.execute(f"UPDATE messages SET {changes} WHERE id = ?", [*columns.values(), number])
    texts = "SELECT sender, envelope_sender, recipients, subject FROM messages WHERE id = ?"
    searched = searchable(*sql.execute(texts, [number]).fetchone())
    sql.execute("UPDATE messages SET searched = ? WHERE id = ?", [searched, number])


def set_text(sql: sqlite3.Connection, number: int, text: bytes) -> None:
    sql.execute("DELETE FROM texts WHERE id = ?", [number])
    sql.execute("UPDATE messages SET text_size = ? WHERE id = ?", [len(text), number])
    if text:
        sql.execute("INSERT INTO texts VALUES (?, ?)", [number, text])


def drop_owners(sql: sqlite3.Connection, number: int, users: Iterable[str]) -> None:
    sql.executemany("DELETE FROM owners WHERE id = ? AND user = ?", [(number, it) for it in users])


def delete(sql: sqlite3.Connection, ids: list[int]) -> None:
    for table in "messages", "texts", "owners":
        sql.executemany(f"DELETE FROM {table} WHERE id = ?", zip(ids))


def copies(
    sql: sqlite3.Connection, identities: Iterable[bytes], header_key: bytes, user: str | None
) -> set[int]:
    """The ids of a message: all of them, or for a user those that are not only other people's.

    A row that an earlier release wrote has the identity which that release gave the message.
    """
    query = f"""SELECT id FROM messages m WHERE {SAME_MESSAGE} AND (:user = ''
        OR EXISTS (SELECT 1 FROM owners WHERE id = m.id AND user = :user)
        OR NOT EXISTS (SELECT 1 FROM owners WHERE id = m.id))"""
    values = {"header_key": header_key, "user": user or ""}
    return {row[0] for it in identities for row in sql.execute(query, values | {"identity": it})}
