"""The file that holds one account's index: where it is, its tables, and its older format.

A copy with an `arrived` time, and a row of `departures`, are halves of a move that is not yet
settled. They outlive a scan, because the other half may only show in the next one.
"""

import glob
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from hashlib import blake2b
from urllib.parse import quote

from crmpy.database.files import replace_file, stamp, write_lock
from crmpy.database.write.creation import make_directory
from crmpy.errors import DatabaseError, UnavailableError

FORMAT = 2
_FOLDER, _NAME = "watch", "state.sqlite"

# Step N turns format N into format N + 1, and a new file takes them all.
_STEPS = (
    """
    CREATE TABLE folders (
        id INTEGER PRIMARY KEY, name TEXT, role TEXT, generation TEXT, stamp TEXT, quiet INTEGER
    );
    CREATE TABLE copies (
        id INTEGER PRIMARY KEY, folder INTEGER REFERENCES folders ON DELETE CASCADE, key BLOB,
        locator BLOB, fingerprint BLOB, tag TEXT, origin TEXT, arrived REAL, to_file INTEGER,
        UNIQUE (folder, key)
    );
    CREATE INDEX by_fingerprint ON copies (fingerprint);
    CREATE INDEX unsettled ON copies (fingerprint) WHERE arrived NOT NULL;
    CREATE INDEX unfiled ON copies (folder) WHERE to_file;
    CREATE TABLE departures (
        id INTEGER PRIMARY KEY, fingerprint BLOB, role TEXT, origin TEXT, time REAL
    );
    CREATE INDEX departed ON departures (fingerprint);
    """,
    # Format 1 marked judged spam by an origin, which it lost once the message was in Junk. So
    # any message that it saw there may have been its own filing: those are not `certain`.
    """
    ALTER TABLE copies ADD COLUMN first_seen REAL NOT NULL DEFAULT 0;
    CREATE TABLE reported (what TEXT PRIMARY KEY, time REAL) WITHOUT ROWID;
    CREATE TABLE judged_spam (fingerprint BLOB PRIMARY KEY, certain INTEGER) WITHOUT ROWID;
    INSERT INTO judged_spam SELECT fingerprint, 1 FROM copies WHERE origin = 'condemned'
        UNION SELECT fingerprint, 1 FROM departures WHERE origin = 'condemned';
    INSERT OR IGNORE INTO judged_spam SELECT fingerprint, 0 FROM copies WHERE origin = 'junk';
    UPDATE copies SET origin = 'good' WHERE origin = 'condemned';
    UPDATE departures SET origin = 'good' WHERE origin = 'condemned';
    """,
)


@contextmanager
def database_errors(path: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise DatabaseError(f"{path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise DatabaseError(f"{path}: {error}; delete it to start afresh") from None


def _upgrade(sql: sqlite3.Connection, path: str) -> None:
    (version,) = sql.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise DatabaseError(f"{path}: format {version} needs a newer crmpy")
    if version < FORMAT:
        steps = "".join(_STEPS[version:])
        sql.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT}; COMMIT;")


class IndexFile:
    """That of one account and user, which one process holds at a time."""

    def __init__(self, directory: str, account: str, user: str | None) -> None:
        digest = blake2b(os.fsencode(f"{account}\0{user or ''}"), digest_size=8).hexdigest()
        self.path = os.path.join(directory, _FOLDER, digest, _NAME)
        self._directory, self._account = directory, account
        self._held = ExitStack()
        self._folder_inode = 0
        self._open(None)

    def _open(self, previous: sqlite3.Connection | None) -> None:
        folder = os.path.dirname(self.path)
        make_directory(self._directory, folder)
        with ExitStack() as held, database_errors(self.path):
            # A lock that we hold already is one on a folder that has not moved.
            same_folder = previous and stamp(folder)[0] == self._folder_inode
            if not same_folder and not held.enter_context(write_lock(folder, wait=False)):
                raise UnavailableError(
                    f"{self._account}: another crmpy watch is already at work on it"
                )
            if not os.path.exists(self.path):
                replace_file(self.path, b"")
            sql = held.enter_context(closing(sqlite3.connect(self.path)))
            if previous:
                previous.backup(sql)
            _upgrade(sql, self.path)
            sql.execute("PRAGMA foreign_keys = ON")
            sql.execute("CREATE TEMP TABLE listing (key BLOB PRIMARY KEY, locator) WITHOUT ROWID")
            if not same_folder:
                self._held.close()
            self._held.push(held.pop_all())
        self.sql = sql
        self._folder_inode = stamp(folder)[0]
        self._inode = stamp(self.path)[0]

    def follow_restore(self) -> None:
        """If a backup has taken the database's place, carry the index over into it."""
        if stamp(self.path)[0] == self._inode:
            return
        # Making it now would get in the way of the backup that is about to be moved there.
        if not os.path.isdir(self._directory):
            raise DatabaseError(f"{self._directory}: the database has been moved away")
        self._open(self.sql)

    def close(self) -> None:
        self._held.close()


def judged_spam(directory: str) -> Iterator[tuple[bytes, bool]]:
    """(fingerprint, whether it is certain) of the mail that `watch` has called spam, anywhere."""
    for path in glob.glob(os.path.join(glob.escape(directory), _FOLDER, "*", _NAME)):
        stored = f"file:{quote(os.fsencode(path))}?mode=rw"
        # In a temporary copy, since a running `watch` may hold the file, in either format.
        with database_errors(path), closing(sqlite3.connect("")) as copy:
            with closing(sqlite3.connect(stored, uri=True)) as original:
                original.backup(copy)
            _upgrade(copy, path)
            yield from copy.execute("SELECT fingerprint, certain FROM judged_spam")
