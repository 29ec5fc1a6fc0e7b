"""ledger.sqlite: the messages that were trained, and the model as a checkpoint plus patches.

It alone is a whole database. Its journal is SQLite's rollback journal, not WAL, so that reading
needs no write access, a bulk run writes mail once, and forgotten mail leaves no copy.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from types import TracebackType

from crmpy.database import patch
from crmpy.database.files import replace_file
from crmpy.database.lesson import Lesson
from crmpy.database.location import LEDGER
from crmpy.database.state import Head
from crmpy.errors import DatabaseError

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"crmp", "big")
IDENTITIES_KEPT = 1_000_000
DIGESTS_KEPT = 2_000
BUSY_SECONDS = 60

_SCHEMA = (
    "CREATE TABLE head (only INTEGER PRIMARY KEY, json TEXT NOT NULL)",
    """CREATE TABLE messages (id INTEGER PRIMARY KEY, identity BLOB NOT NULL UNIQUE,
        spam INTEGER NOT NULL, receipt INTEGER NOT NULL)""",
    """CREATE TABLE contents (id INTEGER PRIMARY KEY, spam INTEGER NOT NULL,
        digest INTEGER NOT NULL, message BLOB NOT NULL)""",
    "CREATE INDEX contents_by_class ON contents (spam)",
    """CREATE TABLE patches (id INTEGER PRIMARY KEY, sequence INTEGER NOT NULL,
        file TEXT NOT NULL, patch BLOB NOT NULL)""",
    "CREATE TABLE history (id INTEGER PRIMARY KEY, file TEXT NOT NULL, digest INTEGER NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


class DamagedLedger(DatabaseError):
    def __init__(self, path: str, cause: object) -> None:
        super().__init__(f"{path}: {cause}; restore a backup, or run crmpy rebuild")


class TrainedMessage:
    """A trained message. `message` is None once it has been evicted, or if it is damaged."""

    __slots__ = ("id", "identity", "message", "receipt", "spam")

    def __init__(
        self, id: int, identity: bytes, spam: int, receipt: int, digest: int, message: object
    ) -> None:
        self.id = id
        self.identity = identity
        self.spam = bool(spam)
        self.receipt = receipt
        self.message = message if type(message) is bytes and _digest(message) == digest else None


def _digest(message: bytes) -> int:
    return _signed(patch.digest(message))


def _signed(word: int) -> int:
    return word - (1 << 63)


_ENTRIES = "SELECT id, identity, messages.spam, receipt, digest, message FROM messages "


class Ledger:
    """One transaction after another, rolled back unless committed. `head` is saved with each."""

    def __init__(self, directory: str, create: bool = False, name: str = LEDGER) -> None:
        self.path = os.path.join(directory, name)
        if create and not os.path.exists(self.path):
            replace_file(self.path, b"")

    def __enter__(self) -> Ledger:
        os.close(os.open(self.path, os.O_RDONLY))  # SQLite would not say why it cannot.
        self._sql = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None)
        try:
            self._sql.executescript(
                """PRAGMA page_size = 16384; PRAGMA journal_mode = TRUNCATE;
                PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
                PRAGMA cache_size = -16384; BEGIN"""
            )
            self.blank = not self._one("SELECT count(*) FROM sqlite_master")
            if not self.blank:
                self.head = self._read_head()
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        self._sql.close()
        if isinstance(error, sqlite3.Error):
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")) or not name:
                raise DamagedLedger(self.path, error) from None
            raise DatabaseError(f"{self.path}: {error}") from None

    def _one(self, query: str, *values: object) -> object:
        row = self._sql.execute(query, values).fetchone()
        return row and row[0]

    def _read_head(self) -> Head:
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise DamagedLedger(self.path, "it is not a crmpy ledger")
        if (found := self._one("PRAGMA user_version")) != FORMAT:
            raise DatabaseError(f"{self.path}: format {found} needs a newer crmpy")
        try:
            head = Head(**json.loads(str(self._one("SELECT json FROM head"))))
            if any(os.path.basename(name) != name for name in head.files):
                raise ValueError
        except (ValueError, TypeError, AttributeError):
            raise DamagedLedger(self.path, "its head record is unreadable") from None
        return head

    def start(self, head: Head) -> None:
        for statement in _SCHEMA:
            self._sql.execute(statement)
        self.head, self.blank = head, False

    def commit(self) -> None:
        """Durable on return."""
        self.head.sequence += 1
        self._sql.execute("REPLACE INTO head VALUES (1, ?)", [json.dumps(vars(self.head))])
        self._sql.execute("COMMIT")
        self._sql.execute("BEGIN")

    def faults(self) -> list[str]:
        return [row for (row,) in self._sql.execute("PRAGMA integrity_check(3)") if row != "ok"]

    # Messages

    def label(self, identity: bytes) -> bool | None:
        """Whether a message was trained as spam, or None if it was not trained."""
        spam = self._one("SELECT spam FROM messages WHERE identity = ?", identity)
        return None if spam is None else bool(spam)

    def find(self, identity: bytes) -> TrainedMessage | None:
        query = _ENTRIES + "LEFT JOIN contents USING (id) WHERE identity = ?"
        row = self._sql.execute(query, [identity]).fetchone()
        return TrainedMessage(*row) if row else None

    def kept_entries(self) -> Iterator[TrainedMessage]:
        """The messages whose content is kept, in the order of training."""
        for row in self._sql.execute(_ENTRIES + "JOIN contents USING (id) ORDER BY id"):
            yield TrainedMessage(*row)

    def add(self, learned: Sequence[tuple[Lesson, int]]) -> None:
        """Keep these new lessons, each with its receipt."""
        if not learned:
            return
        (last,) = self._sql.execute("SELECT ifnull(max(id), 0) FROM messages").fetchone()
        messages, contents = [], []
        for row, (lesson, receipt) in enumerate(learned, last + 1):
            spam, message = bool(lesson.spam), lesson.message
            messages.append((row, lesson.identity, spam, receipt))
            contents.append((row, spam, _digest(message), message))
            self._count(spam, 1, len(message))
        self._sql.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", messages)
        self._sql.executemany("INSERT INTO contents VALUES (?, ?, ?, ?)", contents)

    def drop(self, entry: TrainedMessage) -> None:
        self._drop_content(entry.id, entry.spam)
        self._sql.execute("DELETE FROM messages WHERE id = ?", [entry.id])
        self._count(entry.spam, -1, 0)

    def renew(self, receipts: dict[int, int]) -> None:
        """Keep only the messages with these ids, under their new receipts."""
        rows = self._sql.execute("SELECT id, spam FROM messages").fetchall()
        self.head.spam = self.head.ham = 0
        for row, spam in rows:
            if row in receipts:
                self._sql.execute(
                    "UPDATE messages SET receipt = ? WHERE id = ?", [receipts[row], row]
                )
                self._count(spam, 1, 0)
            else:
                self._drop_content(row, spam)
                self._sql.execute("DELETE FROM messages WHERE id = ?", [row])

    def evict(self, byte_limit: int) -> None:
        """Drop the oldest content of whichever class has more, so a rebuild still sees both."""
        head = self.head
        while head.kept_spam_bytes + head.kept_ham_bytes > byte_limit:
            spam = head.kept_spam_bytes > head.kept_ham_bytes
            if not (oldest := self._one("SELECT min(id) FROM contents WHERE spam = ?", spam)):
                raise DamagedLedger(self.path, "it holds less mail than it counts")
            self._drop_content(oldest, spam)
        old = f"id <= (SELECT max(id) FROM messages) - {IDENTITIES_KEPT}"
        for row, spam in self._sql.execute(f"SELECT id, spam FROM contents WHERE {old}").fetchall():
            self._drop_content(row, spam)
        self._sql.execute(f"DELETE FROM messages WHERE {old}")

    def _drop_content(self, row: object, spam: bool) -> None:
        size = self._one("SELECT length(message) FROM contents WHERE id = ?", row)
        if isinstance(size, int):
            self._sql.execute("DELETE FROM contents WHERE id = ?", [row])
            self._count(spam, 0, -size)

    def _count(self, spam: bool, messages: int, kept_bytes: int) -> None:
        if spam:
            self.head.spam += messages
            self.head.kept_spam_bytes += kept_bytes
        else:
            self.head.ham += messages
            self.head.kept_ham_bytes += kept_bytes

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
            "INSERT INTO history VALUES (NULL, ?, ?)", [name, _signed(digest)]
        ).lastrowid
        self._sql.execute("DELETE FROM history WHERE id <= ? - ?", [row, DIGESTS_KEPT])

    def once_had(self, name: str, digest: int) -> bool:
        query = "SELECT 1 FROM history WHERE file = ? AND digest = ?"
        return bool(self._one(query, name, _signed(digest)))
