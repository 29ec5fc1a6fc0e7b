"""Opening a SQLite file that keeps no trace of what is deleted from it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from crmpy.database.files import replace_file
from crmpy.errors import DatabaseError

# Not WAL, whose log would keep copies of deleted rows.
_PRAGMAS = """PRAGMA page_size = 16384; PRAGMA journal_mode = TRUNCATE;
    PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"""


@contextmanager
def open_erasable(
    path: str | None, newest_format: int, if_damaged: str
) -> Iterator[tuple[sqlite3.Connection, int]]:
    """The connection and the file's format, which is 0 if it is new. Without a path, in memory.

    Hold the folder's write lock. `if_damaged` is the advice to give then.
    """
    if path and not os.path.exists(path):
        replace_file(path, b"")  # So that it has the folder's owner, even if root makes it.
    try:
        with closing(sqlite3.connect(path or ":memory:")) as sql:
            sql.executescript(_PRAGMAS)
            (found,) = sql.execute("PRAGMA user_version").fetchone()
            if found > newest_format:
                raise DatabaseError(f"{path}: format {found} needs a newer crmpy")
            yield sql, found
    except sqlite3.OperationalError as error:
        raise DatabaseError(f"{path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise DatabaseError(f"{path}: {error}; {if_damaged}") from None
