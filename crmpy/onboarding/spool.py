"""The mail chosen for training, in a temporary file, so that memory does not grow with it."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crmpy.database.lesson import Lesson
from crmpy.filter import Filter

Indexes = NDArray[np.intp]
Flags = NDArray[np.bool_]

_PAGE = 1000
# The file has no name, and goes when the process does. Nothing in it need survive a crash.
_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = 16384;
CREATE TABLE mail (
    id INTEGER PRIMARY KEY, identity BLOB UNIQUE, former BLOB, spam INTEGER, date REAL,
    size INTEGER, folder INTEGER, source BLOB, in_both INTEGER DEFAULT 0, labelled INTEGER DEFAULT 0
);
CREATE INDEX by_age ON mail (spam, date, identity);
CREATE TABLE texts (id INTEGER PRIMARY KEY, message BLOB);
CREATE TABLE contacts (digest INTEGER PRIMARY KEY, since REAL);
CREATE TABLE elsewhere (fingerprint BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE judged_spam (fingerprint BLOB PRIMARY KEY, certain INTEGER) WITHOUT ROWID;
"""


class Catalogue(NamedTuple):
    """An item for each message, the oldest first."""

    ids: Indexes
    folders: Indexes
    dates: NDArray[np.float64]
    spam: Flags
    # It lies both in Junk and among good mail.
    in_both: Flags
    # The database has a label for it, which is the one in `spam`.
    labelled: Flags


class Spool:
    """It holds `room` bytes of mail. Past that, the oldest of the larger class goes."""

    def __init__(self, room: int) -> None:
        self._sql = sqlite3.connect("")
        self._sql.executescript(_SCHEMA)
        self._room = room
        self._bytes = {False: 0, True: 0}
        # For ham and spam, the date of the newest that has had to go.
        self.too_old = {False: -np.inf, True: -np.inf}

    def close(self) -> None:
        self._sql.close()

    def add(self, lesson: Lesson, date: float, folder: int, source: str) -> bool:
        """False if it is a copy of a message that is here already."""
        spam, size = bool(lesson.spam), len(lesson.message)
        where = folder, source.encode(errors="surrogateescape")
        added = self._sql.execute(
            "INSERT OR IGNORE INTO mail VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0, 0)",
            (lesson.identity, lesson.former_identity, spam, date, size, *where),
        )
        if not added.rowcount:
            self._sql.execute(
                """UPDATE mail SET in_both = in_both OR spam != ?, former = ifnull(former, ?)
                WHERE identity = ?""",
                (spam, lesson.former_identity, lesson.identity),
            )
            return False
        self._sql.execute("INSERT INTO texts VALUES (?, ?)", (added.lastrowid, lesson.message))
        self._bytes[spam] += size
        return True

    def make_room(self) -> Iterator[int]:
        """Drop what does not fit, and give the folder of each."""
        while sum(self._bytes.values()) > self._room:
            spam = self._bytes[True] > self._bytes[False]
            number, self.too_old[spam], size, folder = self._sql.execute(
                "SELECT id, date, size, folder FROM mail WHERE spam = ? ORDER BY date, identity",
                (spam,),
            ).fetchone()
            self._sql.execute("DELETE FROM mail WHERE id = ?", (number,))
            self._sql.execute("DELETE FROM texts WHERE id = ?", (number,))
            self._bytes[spam] -= size
            yield folder

    def take_labels(self, spam_filter: Filter) -> None:
        """A label that the database has overrules the folder."""
        rows = self._sql.execute("SELECT id, identity, former FROM mail ORDER BY id")
        while page := rows.fetchmany(_PAGE):
            labels = spam_filter.labels_of([key for _, *keys in page for key in keys if key])
            found = [(labels.get(new, labels.get(old)), number) for number, new, old in page]
            self._sql.executemany(
                "UPDATE mail SET spam = ?, labelled = 1, in_both = 0 WHERE id = ?",
                [row for row in found if row[0] is not None],
            )

    def catalogue(self) -> Catalogue:
        rows = self._sql.execute(
            "SELECT id, folder, date, spam, in_both, labelled FROM mail ORDER BY date, identity"
        )
        table = np.fromiter(rows, np.dtype("intp, intp, f8, ?, ?, ?"))
        return Catalogue(*(table[name] for name in table.dtype.names or ()))

    def text(self, number: int) -> bytes:
        query = "SELECT message FROM texts WHERE id = ?"
        message: bytes = self._sql.execute(query, (int(number),)).fetchone()[0]
        return message

    def source(self, number: int) -> str:
        query = "SELECT source FROM mail WHERE id = ?"
        source: bytes = self._sql.execute(query, (int(number),)).fetchone()[0]
        return source.decode(errors="surrogateescape")

    def lesson(self, number: int) -> Lesson:
        query = "SELECT spam, identity FROM mail WHERE id = ?"
        return Lesson(self.text(number), *self._sql.execute(query, (int(number),)).fetchone())

    def add_contacts(self, digests: Sequence[int], since: float) -> None:
        rows = [(digest, since) for digest in digests]
        self._sql.executemany("INSERT OR IGNORE INTO contacts VALUES (?1, ?2)", rows)
        self._sql.executemany("UPDATE contacts SET since = min(since, ?2) WHERE digest = ?1", rows)

    def contacts(self, start: float = -np.inf, end: float = np.inf) -> Iterator[list[int]]:
        """Pages of the digests that first showed in Sent from `start` until before `end`."""
        query = "SELECT digest FROM contacts WHERE since >= ? AND since < ? ORDER BY since, digest"
        rows = self._sql.execute(query, (start, end))
        while page := [digest for (digest,) in islice(rows, 10 * _PAGE)]:
            yield page

    def note_elsewhere(self, fingerprint: bytes) -> None:
        self._sql.execute("INSERT OR IGNORE INTO elsewhere VALUES (?)", (fingerprint,))

    def is_elsewhere(self, fingerprint: bytes) -> bool:
        query = "SELECT 1 FROM elsewhere WHERE fingerprint = ?"
        return bool(self._sql.execute(query, (fingerprint,)).fetchone())

    def note_judged_spam(self, rows: Iterable[tuple[bytes, bool]]) -> None:
        for row in rows:
            how = "REPLACE" if row[1] else "IGNORE"
            self._sql.execute(f"INSERT OR {how} INTO judged_spam VALUES (?, ?)", row)

    def judged_spam(self, fingerprint: bytes) -> bool | None:
        """True if `watch` called it spam, None if it may have, else False."""
        query = "SELECT certain FROM judged_spam WHERE fingerprint = ?"
        row = self._sql.execute(query, (fingerprint,)).fetchone()
        return bool(row) and (bool(row[0]) or None)
