"""ledger.sqlite: the messages that were trained, and the model as a checkpoint plus patches.

It alone is a whole database. Its journal is SQLite's rollback journal, not WAL, so that reading
needs no write access, a bulk run writes mail once, and forgotten mail leaves no copy.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import TracebackType

from crmpy.database.files import replace_file
from crmpy.database.ledger import patch
from crmpy.database.ledger.contacts import Contacts
from crmpy.database.ledger.messages import Messages, signed
from crmpy.database.ledger.reports import Reports
from crmpy.database.ledger.schema import ADDED_BY_FORMAT, stand_in_tables
from crmpy.database.ledger.shared_reports import SharedReports
from crmpy.database.location import LEDGER, has_ledger
from crmpy.database.state import FORMAT, Head
from crmpy.errors import DatabaseError

APPLICATION_ID = int.from_bytes(b"crmp", "big")
# A power cut can set a file back to an earlier state, which is recognised by one of these digests.
DIGESTS_KEPT = 2_000
# Writers take the directory's lock first, so SQLite's is held only for one commit or upgrade.
BUSY_SECONDS = 60


class DamagedLedger(DatabaseError):
    def __init__(self, path: str, cause: object) -> None:
        super().__init__(f"{path}: {cause}; restore a backup, or run crmpy rebuild")


class Ledger:
    """One transaction after another, rolled back unless committed. `head` is saved with each.

    One of an older format can be read and recovered. To learn, it needs an upgrade.
    `create` is for a writer: it makes the file if need be, and fails if that is read-only.
    """

    def __init__(self, directory: str, create: bool = False, name: str = LEDGER) -> None:
        self.path = os.path.join(directory, name)
        self._writing = create
        if create and not os.path.exists(self.path):
            replace_file(self.path, b"")

    @classmethod
    def in_memory(cls, head: Head) -> Ledger:
        """An open ledger that is never saved, for experiments."""
        ledger = cls("", name=":memory:")
        ledger._connect()
        ledger.start(head)
        return ledger

    def __enter__(self) -> Ledger:
        # Open the file ourselves only to raise the cause, which SQLite would not give. Closing it
        # after a successful open would drop the locks that SQLite holds for our other threads.
        if not os.access(self.path, os.R_OK | os.W_OK * self._writing, effective_ids=True):
            os.close(os.open(self.path, os.O_RDWR if self._writing else os.O_RDONLY))
        self._connect()
        return self

    def _connect(self) -> None:
        self._sql = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            self._sql.executescript(
                """PRAGMA page_size = 16384; PRAGMA journal_mode = TRUNCATE;
                PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
                PRAGMA temp_store = MEMORY; BEGIN"""
            )
            self.blank = not self._one("SELECT count(*) FROM sqlite_master")
            if not self.blank:
                self._open_tables(self._read_head())
                for statement in stand_in_tables(self.head.format).values():
                    self._sql.execute(statement)
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        self.close()
        if isinstance(error, sqlite3.Error):
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")) or not name:
                raise DamagedLedger(self.path, error) from None
            raise DatabaseError(f"{self.path}: {error}") from None

    def close(self) -> None:
        self._sql.close()

    def _one(self, query: str, *values: object) -> object:
        row = self._sql.execute(query, values).fetchone()
        return row and row[0]

    def _read_head(self) -> Head:
        found = self._one("PRAGMA user_version")
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise DamagedLedger(self.path, "it is not a crmpy ledger")
        if found not in ADDED_BY_FORMAT:
            raise DatabaseError(f"{self.path}: format {found} needs a newer crmpy")
        try:
            head = Head(**json.loads(str(self._one("SELECT json FROM head"))) | {"format": found})
            if any(os.path.basename(name) != name for name in head.files):
                raise ValueError
        except (ValueError, TypeError, AttributeError):
            raise DamagedLedger(self.path, "its head record is unreadable") from None
        return head

    def _open_tables(self, head: Head) -> None:
        self.head, self.blank = head, False
        # Room for the indexes, which are written at random. More would only cost page faults.
        kilobytes = min(2048 + (head.spam + head.ham) // 16, 16384)
        self._sql.execute(f"PRAGMA cache_size = {-kilobytes}")
        self.messages = Messages(self._sql, head)
        self.contacts = Contacts(self._sql)
        self.reports = Reports(self._sql)
        self.shared_reports = SharedReports(self._sql, head)
        self._committed_changes = self._sql.total_changes

    def start(self, head: Head) -> None:
        self._sql.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self._open_tables(head)
        for number in range(1, FORMAT + 1):
            self.take_format(number)

    def take_format(self, number: int) -> None:
        """Make the tables those of the next format."""
        for name in stand_in_tables(number - 1):
            self._sql.execute(f"DROP TABLE IF EXISTS temp.{name}")
        for statement in (*ADDED_BY_FORMAT[number], f"PRAGMA user_version = {number}"):
            self._sql.execute(statement)
        self.head.format = number

    def has_changes(self) -> bool:
        return self._sql.total_changes != self._committed_changes

    def commit(self) -> None:
        """Durable on return."""
        self.head.sequence += 1
        self._sql.execute("REPLACE INTO head VALUES (1, ?)", [json.dumps(vars(self.head))])
        self._sql.execute("COMMIT")
        self._sql.execute("BEGIN")
        self._committed_changes = self._sql.total_changes

    def faults(self) -> list[str]:
        return [row for (row,) in self._sql.execute("PRAGMA integrity_check(3)") if row != "ok"]

    # The model

    def add_patch(self, name: str, data: memoryview) -> None:
        row = [self.head.sequence + 1, name, data]
        self._sql.execute("INSERT INTO patches VALUES (NULL, ?, ?, ?)", row)
        self.head.patch_bytes += len(data)

    def clear_patches(self) -> None:
        # Patches hold no text, and overwriting them would double the cost of a checkpoint.
        self._sql.execute("PRAGMA secure_delete = FAST")
        self._sql.execute("DELETE FROM patches")
        self._sql.execute("PRAGMA secure_delete = ON")
        self.head.patch_bytes = 0

    def replay(self, name: str, image: bytearray, last_only: bool = False) -> None:
        query = (
            "SELECT CAST(patch AS BLOB) FROM patches WHERE file = ? AND sequence >= ? ORDER BY id"
        )
        try:
            for (data,) in self._sql.execute(query, [name, self.head.sequence if last_only else 0]):
                patch.apply(data or b"", image)
        except ValueError as error:
            raise DamagedLedger(self.path, error) from None

    def image(self, name: str) -> bytearray:
        """A model file as last committed."""
        size, digest = self.head.files[name]
        image = bytearray(size)
        self.replay(name, image)
        if patch.digest(image) != digest:
            raise DamagedLedger(self.path, f"its copy of {name} is damaged")
        return image

    def record_file(self, name: str, size: int, digest: int) -> None:
        self.head.files[name] = [size, digest]
        row = self._sql.execute(
            "INSERT INTO history VALUES (NULL, ?, ?)", [name, signed(digest)]
        ).lastrowid
        self._sql.execute("DELETE FROM history WHERE id <= ? - ?", [row, DIGESTS_KEPT])

    def once_had(self, name: str, digest: int) -> bool:
        query = "SELECT 1 FROM history WHERE file = ? AND digest = ?"
        return bool(self._one(query, name, signed(digest)))


@contextmanager
def ledger_in(directory: str) -> Iterator[Ledger | None]:
    """The directory's ledger to read from, or None if nothing was ever committed there."""
    if not has_ledger(directory):
        yield None
        return
    with Ledger(directory) as ledger:
        yield None if ledger.blank else ledger


def ledger_head(directory: str) -> Head | None:
    with ledger_in(directory) as ledger:
        return ledger.head if ledger else None


def labels_in(directory: str, identities: Iterable[bytes]) -> dict[bytes, bool]:
    with ledger_in(directory) as ledger:
        return ledger.messages.labels(identities) if ledger else {}
