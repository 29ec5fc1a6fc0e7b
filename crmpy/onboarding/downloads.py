"""The mail that an unfinished `setup` has downloaded, so that the next run need not again.

Providers cut off a long download, Gmail for as much as a day. Each account has a file of its own,
which is deleted when its mail has been learned.
"""

import json
import os
import sqlite3
from contextlib import suppress
from hashlib import blake2b

from crmpy.database.files import make_directory, replace_file
from crmpy.database.location import SETUP_DOWNLOADS
from crmpy.errors import DatabaseError
from crmpy.onboarding.examining import Examined

FORMAT = 1
_SCHEMA = f"""
PRAGMA page_size = 16384;
CREATE TABLE mail (key BLOB UNIQUE, examined TEXT, message BLOB);
PRAGMA user_version = {FORMAT};
"""
# A kill loses no more than this.
_MESSAGES_IN_A_COMMIT = 500
_JSON = json.JSONEncoder(default=bytes.hex)


class Downloads:
    """A file that is damaged, or of another format, is only started afresh."""

    def __init__(self, directory: str, account: str, user: str | None) -> None:
        name = blake2b(os.fsencode(f"{account}\0{user or ''}"), digest_size=8).hexdigest()
        self.path = os.path.join(directory, SETUP_DOWNLOADS, f"{name}.sqlite")
        self._directory = directory
        self._sql: sqlite3.Connection | None = None
        self._added = 0
        if os.path.exists(self.path):
            self._open_earlier()
        self._has_earlier = bool(self._sql)

    def _connect(self) -> sqlite3.Connection:
        self._sql = sqlite3.connect(self.path)
        self._sql.execute("PRAGMA synchronous = OFF")
        return self._sql

    def _open_earlier(self) -> None:
        with suppress(sqlite3.DatabaseError):
            sql = self._connect()
            if sql.execute("PRAGMA user_version").fetchone() == (FORMAT,):
                sql.execute("SELECT key, examined, message FROM mail LIMIT 0")
                if sql.execute("PRAGMA quick_check").fetchone() == ("ok",):
                    return
        self.delete()

    def get(self, key: str) -> tuple[Examined, bytes] | None:
        if not (self._has_earlier and self._sql):
            return None
        query = "SELECT examined, message FROM mail WHERE key = ?"
        if not (row := self._sql.execute(query, (os.fsencode(key),)).fetchone()):
            return None
        date, identities, contacts, fingerprint, *rest = json.loads(row[0])
        identities, fingerprint = tuple(map(bytes.fromhex, identities)), bytes.fromhex(fingerprint)
        return Examined(date, identities, tuple(contacts), fingerprint, *rest), row[1]

    def add(self, key: str, examined: Examined, message: bytes) -> None:
        row = os.fsencode(key), _JSON.encode(examined), message
        try:
            sql = self._sql or self._create()
            sql.execute("INSERT OR REPLACE INTO mail VALUES (?, ?, ?)", row)
            self._added += 1
            if self._added % _MESSAGES_IN_A_COMMIT == 0:
                sql.commit()
        except sqlite3.Error as error:
            raise DatabaseError(f"{self.path}: {error}") from None

    def _create(self) -> sqlite3.Connection:
        make_directory(self._directory, os.path.dirname(self.path))
        replace_file(self.path, b"")  # So that it gets the database's permissions.
        sql = self._connect()
        sql.executescript(_SCHEMA)
        return sql

    def close(self) -> None:
        if sql := self._sql:
            self._sql = None
            with suppress(sqlite3.Error):
                sql.commit()
            sql.close()

    def delete(self) -> None:
        self.close()
        with suppress(FileNotFoundError):
            os.unlink(self.path)
        with suppress(OSError):  # Another account's file may be there.
            os.rmdir(os.path.dirname(self.path))
