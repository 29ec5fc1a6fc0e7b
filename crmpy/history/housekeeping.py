"""Opening the history, which first brings it up to date and within its limits."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from crmpy.database.files import write_lock
from crmpy.durations import DAY
from crmpy.history import spool, store
from crmpy.history.ingesting import ingest_spool
from crmpy.history.query import Query, to_sql
from crmpy.history.recording import TIDIED, days_kept

# Past these the oldest go first: over a million and a half rows, and tens of thousands of texts.
MOST_BYTES = 1 << 30
MOST_TEXT_BYTES = 256 << 20
# An editor may leave crmpy.toml empty for a moment, which must not read as "keep nothing".
SECOND_LOOK_SECONDS = 0.25
_DROPPED_AT_ONCE = 500


@contextmanager
def open_history(directory: str) -> Iterator[sqlite3.Connection]:
    """The store, for one reader at a time. With no history it is an empty one, in memory."""
    folder = os.path.join(directory, spool.FOLDER)
    days = days_kept(directory)
    if not days and os.path.isdir(folder):
        time.sleep(SECOND_LOOK_SECONDS)
        days = days_kept(directory)
    with ExitStack() as held:
        with suppress(FileNotFoundError, NotADirectoryError):
            held.enter_context(write_lock(folder))
        if not days and os.path.isdir(folder):
            shutil.rmtree(folder)
        exists = os.path.isdir(folder)
        sql = held.enter_context(store.connected(folder if exists else None))
        if exists:
            with suppress(FileNotFoundError):
                os.utime(os.path.join(folder, TIDIED))
            ingest_spool(sql, directory)
            with sql:
                _expire(sql, time.time() - days * DAY)
        yield sql


def tidy(directory: str) -> None:
    """All that the housekeeper does."""
    with open_history(directory):
        pass


def _expire(sql: sqlite3.Connection, cutoff: float) -> None:
    source, _, values = to_sql(Query(until=cutoff))
    store.delete(sql, [it for (it,) in sql.execute(f"SELECT id {source}", values)])
    _drop_texts(sql)
    oldest = f"SELECT id FROM messages ORDER BY id LIMIT {_DROPPED_AT_ONCE}"
    while _bytes_used(sql) > MOST_BYTES and (ids := [it for (it,) in sql.execute(oldest)]):
        store.delete(sql, ids)


def _drop_texts(sql: sqlite3.Connection) -> None:
    with_text = "FROM messages INDEXED BY with_text WHERE text_size > 0"
    excess = sql.execute(f"SELECT total(text_size) {with_text}").fetchone()[0] - MOST_TEXT_BYTES
    while excess > 0:
        number, size = sql.execute(f"SELECT id, text_size {with_text} LIMIT 1").fetchone()
        store.set_text(sql, number, b"")
        excess -= size


def _bytes_used(sql: sqlite3.Connection) -> int:
    query = """SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    return int(sql.execute(query).fetchone()[0])
