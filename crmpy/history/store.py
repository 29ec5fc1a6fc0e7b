"""history/history.sqlite: the verdicts, in the order of their arrival.

Rows are grouped by id into blocks. `blocks`, `tallies` and `scores` sum each block up, so that
a search or a plot need not visit a million rows. Unlike a full-text index, they are rewritten
whole when a row goes, and so keep no trace of it.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from crmpy.database.files import replace_file
from crmpy.errors import DatabaseError
from crmpy.history import words
from crmpy.history.words import BLOCK

FILE_NAME = "history.sqlite"
FORMAT = 1
APPLICATION_ID = int.from_bytes(b"crmh", "big")
# `scores` counts each whole pR, and all beyond this with this.
WIDEST_PR = 100

_SCHEMA = f"""
BEGIN;
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL,
    verdict TEXT NOT NULL, outcome TEXT NOT NULL, trained TEXT NOT NULL, pr REAL NOT NULL,
    text_size INTEGER NOT NULL, searched BLOB NOT NULL, identity BLOB NOT NULL,
    gateway TEXT NOT NULL, user TEXT NOT NULL, sender TEXT NOT NULL, envelope_sender TEXT NOT NULL,
    recipients TEXT NOT NULL, subject TEXT NOT NULL, reason TEXT NOT NULL, detail TEXT NOT NULL);
CREATE INDEX by_identity ON messages (identity);
CREATE INDEX with_text ON messages (id, text_size) WHERE text_size > 0;
CREATE INDEX waiting ON messages (abs(pr), text_size, trained, searched)
    WHERE text_size > 0 AND trained = '';
CREATE TABLE texts (id INTEGER PRIMARY KEY, message BLOB NOT NULL);
CREATE TABLE owners (id INTEGER, user TEXT, PRIMARY KEY (id, user)) WITHOUT ROWID;
CREATE INDEX by_user ON owners (user);
CREATE TABLE blocks (block INTEGER PRIMARY KEY, earliest REAL, latest REAL, words BLOB);
CREATE INDEX by_age ON blocks (earliest);
CREATE TABLE tallies (block INTEGER, hour INTEGER, verdict TEXT, outcome TEXT, trained TEXT,
    count INTEGER, PRIMARY KEY (block, hour, verdict, outcome, trained)) WITHOUT ROWID;
CREATE TABLE scores (block INTEGER, hour INTEGER, verdict TEXT, pr INTEGER, count INTEGER,
    PRIMARY KEY (block, hour, verdict, pr)) WITHOUT ROWID;
CREATE TABLE folded (name TEXT NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_IN_BLOCK = f"FROM messages WHERE id BETWEEN :block * {BLOCK} AND :block * {BLOCK} + {BLOCK - 1}"
_HOUR = "CAST(time / 3600 AS INTEGER)"


@contextmanager
def connected(folder: str | None) -> Iterator[sqlite3.Connection]:
    """The store in a folder whose write lock is held, or with None an empty one."""
    path = os.path.join(folder, FILE_NAME) if folder else ":memory:"
    if folder and not os.path.exists(path):
        replace_file(path, b"")
    try:
        with closing(sqlite3.connect(path)) as sql:
            # Not WAL, whose log would keep copies of what was erased.
            sql.executescript(
                """PRAGMA page_size = 16384; PRAGMA journal_mode = TRUNCATE;
                PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -32768"""
            )
            (found,) = sql.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise DatabaseError(f"{path}: format {found} needs a newer crmpy")
            if not found:
                sql.executescript(_SCHEMA)
            yield sql
    except sqlite3.OperationalError as error:
        raise DatabaseError(f"{path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise DatabaseError(f"{path}: {error}; remove it to start a new history") from None


def recount(sql: sqlite3.Connection, ids: Iterable[int]) -> None:
    """Renew the tallies of the blocks that hold these ids."""
    blocks = [{"block": block} for block in {it // BLOCK for it in ids}]
    sql.executemany("DELETE FROM tallies WHERE block = :block", blocks)
    sql.executemany(
        f"""INSERT INTO tallies SELECT :block, {_HOUR}, verdict, outcome, trained, count(*)
        {_IN_BLOCK} GROUP BY 2, 3, 4, 5""",
        blocks,
    )


def summarise(sql: sqlite3.Connection, ids: Iterable[int]) -> None:
    """Renew all that is derived from the blocks that hold, or held, these ids."""
    for block in ({"block": it} for it in {it // BLOCK for it in ids}):
        recount(sql, [block["block"] * BLOCK])
        sql.execute("DELETE FROM blocks WHERE block = :block", block)
        sql.execute("DELETE FROM scores WHERE block = :block", block)
        sql.execute(
            f"""INSERT INTO scores SELECT :block, {_HOUR}, verdict,
            CAST(min(max(pr, -{WIDEST_PR}), {WIDEST_PR}) + {WIDEST_PR} AS INTEGER) - {WIDEST_PR},
            count(*) {_IN_BLOCK} GROUP BY 2, 3, 4""",
            block,
        )
        if rows := sql.execute(f"SELECT time, id, searched {_IN_BLOCK}", block).fetchall():
            indexed = words.index(row[1:] for row in rows)
            summary = (block["block"], min(rows)[0], max(rows)[0], indexed)
            sql.execute("INSERT INTO blocks VALUES (?, ?, ?, ?)", summary)


def delete(sql: sqlite3.Connection, ids: list[int]) -> None:
    for table in "messages", "texts", "owners":
        sql.executemany(f"DELETE FROM {table} WHERE id = ?", zip(ids))
    summarise(sql, ids)


def copies(sql: sqlite3.Connection, identity: bytes, user: str | None) -> list[int]:
    """The ids of a message: all of them, or for a user those that are not only other people's."""
    rows = sql.execute(
        """SELECT id FROM messages m WHERE identity = :identity AND (:user = ''
        OR EXISTS (SELECT 1 FROM owners WHERE id = m.id AND user = :user)
        OR NOT EXISTS (SELECT 1 FROM owners WHERE id = m.id))""",
        {"identity": identity, "user": user or ""},
    )
    return [it for (it,) in rows]
