"""The file that holds one account's index: where it is, its tables, and its older formats.

A copy with an `arrived` time, and a row of `departures`, are halves of a move that is not yet
settled. They outlive a scan, because the other half may only show in the next one.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import ClassVar
from urllib.parse import quote

from crmpy.database.files import make_directory, make_subfolder, replace_file, stamp, write_lock
from crmpy.errors import DatabaseError, UnavailableError
from crmpy.watch.location import account_folder, account_folders

FORMAT = 3
_NAME = "state.sqlite"
# An empty folder, whose lock is held during a scan or an `unfile`.
_SCAN_LOCK = "scanning"
# Likewise, for as long as the account is watched. Trying the lock of the index's own folder to
# find that out would turn away a `watch` that is just starting.
_RUN_LOCK = "running"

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
    # Format 2 kept no list of what it filed. That is the mail in Junk that it had judged spam,
    # but for what a filter at delivery had tagged, which a rule in the reader may have moved.
    """
    ALTER TABLE folders ADD COLUMN last_old_key BLOB;
    UPDATE folders SET last_old_key = coalesce(
        (SELECT max(key) FROM copies WHERE folder = folders.id), x''
    ) WHERE NOT quiet;
    CREATE TABLE backlog (folder INTEGER REFERENCES folders ON DELETE CASCADE, key BLOB);
    ALTER TABLE judged_spam ADD COLUMN whole_fingerprint BLOB;
    CREATE TABLE filed (
        fingerprint BLOB PRIMARY KEY, state TEXT, role TEXT, time REAL, old_locator BLOB,
        was_flagged INTEGER
    ) WITHOUT ROWID;
    CREATE INDEX returning_mail ON filed (state);
    INSERT OR IGNORE INTO filed SELECT fingerprint, 'filed', 'junk', first_seen, NULL, 0
        FROM copies JOIN judged_spam USING (fingerprint)
        WHERE certain AND origin = 'junk' AND tag != 'spam';
    CREATE TABLE guesses (
        fingerprint BLOB PRIMARY KEY, spam INTEGER, added REAL, since REAL
    ) WITHOUT ROWID;
    CREATE TABLE guessed (spam INTEGER);
    INSERT INTO guessed VALUES (0);
    CREATE TABLE lost (fingerprint BLOB PRIMARY KEY, time REAL, description TEXT) WITHOUT ROWID;
    CREATE TABLE activity (day INTEGER, what TEXT, count INTEGER, PRIMARY KEY (day, what));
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


def _prepare(sql: sqlite3.Connection, path: str) -> None:
    _upgrade(sql, path)
    sql.execute("PRAGMA foreign_keys = ON")
    sql.execute("CREATE TEMP TABLE listing (key BLOB PRIMARY KEY, locator) WITHOUT ROWID")


class _ProcessLock(write_lock):
    """A lock that forked children do not share, so that it ends the moment `watch` is killed."""

    descriptors: ClassVar[set[int]] = set()

    def __enter__(self) -> bool:
        is_held = super().__enter__()
        self.descriptors.add(self._descriptor)
        return is_held

    def __exit__(self, *_: object) -> None:
        self.descriptors.discard(self._descriptor)
        super().__exit__()

    @classmethod
    def close_in_child(cls) -> None:
        while cls.descriptors:
            os.close(cls.descriptors.pop())


os.register_at_fork(after_in_child=_ProcessLock.close_in_child)


class IndexFile:
    """That of one account and user. Only one process at a time may open it as `exclusive`."""

    def __init__(self, directory: str, account: str, user: str | None, exclusive: bool) -> None:
        self._folder = account_folder(directory, account, user)
        self.path = os.path.join(self._folder, _NAME)
        self._directory, self._account, self._exclusive = directory, account, exclusive
        self._held = ExitStack()
        self._folder_inode = 0
        self._open(None)

    def _open(self, previous: sqlite3.Connection | None) -> None:
        folder = self._folder
        make_directory(self._directory, folder)
        with ExitStack() as held, database_errors(self.path):
            # A lock that we hold already is one on a folder that has not moved.
            same_folder = previous and stamp(folder)[0] == self._folder_inode
            needs_lock = self._exclusive and not same_folder
            if needs_lock and not held.enter_context(_ProcessLock(folder, wait=False)):
                raise UnavailableError(
                    f"{self._account}: another crmpy watch is already at work on it"
                )
            for name in _SCAN_LOCK, _RUN_LOCK:
                make_subfolder(os.path.join(folder, name))
            if needs_lock:
                held.enter_context(_ProcessLock(os.path.join(folder, _RUN_LOCK)))
            with write_lock(os.path.join(folder, _SCAN_LOCK)):
                if not os.path.exists(self.path):
                    replace_file(self.path, b"")
                sql = held.enter_context(closing(sqlite3.connect(self.path)))
                if previous:
                    previous.backup(sql)
                _prepare(sql, self.path)
            if not same_folder:
                self._held.close()
            self._held.push(held.pop_all())
        self._sql = sql
        self._folder_inode = stamp(folder)[0]
        self._inode = stamp(self.path)[0]

    @contextmanager
    def in_use(self) -> Iterator[sqlite3.Connection]:
        """For one scan, or for `unfile` between two of them."""
        if stamp(self.path)[0] != self._inode:
            self._follow_restore()
        with write_lock(os.path.join(self._folder, _SCAN_LOCK)), database_errors(self.path):
            yield self._sql

    def _follow_restore(self) -> None:
        """A backup has taken the database's place, so carry the index over into it."""
        # Making it now would get in the way of the backup that is about to be moved there.
        if not os.path.isdir(self._directory):
            raise DatabaseError(f"{self._directory}: the database has been moved away")
        self._open(self._sql)

    def close(self) -> None:
        self._held.close()


class IndexCopy:
    """A temporary copy of the index in `folder`, in today's format. The file stays as it is."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, _NAME)
        self._sql = sqlite3.connect("")
        with ExitStack() as on_failure, database_errors(self._path):
            on_failure.callback(self.close)
            if os.path.exists(self._path):
                # Not read-only, which could not roll back what a killed scan left half written.
                stored = f"file:{quote(os.fsencode(self._path))}?mode=rw"
                with closing(sqlite3.connect(stored, uri=True)) as original:
                    original.backup(self._sql)
            _prepare(self._sql, self._path)
            on_failure.pop_all()

    @contextmanager
    def in_use(self) -> Iterator[sqlite3.Connection]:
        with database_errors(self._path):
            yield self._sql

    def close(self) -> None:
        self._sql.close()


def is_running(folder: str) -> bool:
    try:
        with write_lock(os.path.join(folder, _RUN_LOCK), wait=False) as was_free:
            return not was_free
    except FileNotFoundError:
        return False


def has_index(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, _NAME))


def judged_spam(directory: str) -> Iterator[tuple[bytes, bool]]:
    """(fingerprint, whether it is certain) of the mail that `watch` has called spam, anywhere."""
    for folder in account_folders(directory):
        with closing(IndexCopy(folder)) as copy, copy.in_use() as sql:
            yield from sql.execute(
                """SELECT fingerprint, certain FROM judged_spam UNION ALL
                SELECT whole_fingerprint, 1 FROM judged_spam WHERE whole_fingerprint != fingerprint
                """
            )
