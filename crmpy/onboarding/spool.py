"""The mail chosen for training, in a temporary file, so that memory does not grow with it."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crmpy.accounts.guessing import Objection
from crmpy.filter import Filter
from crmpy.onboarding.examining import Examined

Indexes = NDArray[np.intp]
Flags = NDArray[np.bool_]

_PAGE = 1000
# The file has no name, and goes when the process does. Nothing in it need survive a crash.
# The cache holds the indexes, which are written at random.
_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = 16384;
PRAGMA cache_size = -12288;
CREATE TABLE mail (
    id INTEGER PRIMARY KEY, identity BLOB UNIQUE, spam INTEGER, date REAL, size INTEGER,
    folder INTEGER, location BLOB, own INTEGER, sender INTEGER, known_sender INTEGER,
    in_both INTEGER DEFAULT 0, labelled INTEGER DEFAULT 0
);
CREATE TABLE older_identities (identity BLOB, older BLOB, UNIQUE (identity, older));
CREATE INDEX by_age ON mail (spam, date, identity);
CREATE TABLE texts (id INTEGER PRIMARY KEY, message BLOB);
CREATE TABLE extracted (id INTEGER PRIMARY KEY, features BLOB);
CREATE TABLE contacts (digest INTEGER PRIMARY KEY, since REAL);
CREATE TABLE keys (key BLOB PRIMARY KEY) WITHOUT ROWID;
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
    # It lies where this filter's own verdict put it.
    own: Flags
    # It lies in Junk, but its sender is a correspondent or has a record of good mail.
    from_known_sender: Flags


class MailSpool:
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

    def add(
        self, text: bytes, examined: Examined, spam: bool, own: bool, folder: int, location: str
    ) -> bool:
        """False if it is a copy of a message that is here already."""
        identity, *older = examined.identities
        for it in older:
            self._sql.execute(
                "INSERT OR IGNORE INTO older_identities VALUES (?, ?)", (identity, it)
            )
        sender = next(iter(examined.contacts), None), examined.objection == Objection.KNOWN_SENDER
        added = self._sql.execute(
            "INSERT OR IGNORE INTO mail VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0)",
            (identity, spam, examined.date, len(text), folder, os.fsencode(location), own, *sender),
        )
        if not added.rowcount:
            update = "UPDATE mail SET in_both = in_both OR spam != ? WHERE identity = ?"
            self._sql.execute(update, (spam, identity))
            return False
        self._sql.execute("INSERT INTO texts VALUES (?, ?)", (added.lastrowid, text))
        self._bytes[spam] += len(text)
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
        # Today's identities come last, so that they have the last word.
        for query in (
            "SELECT identity, older FROM older_identities",
            "SELECT identity, identity FROM mail ORDER BY id",
        ):
            rows = self._sql.execute(query)
            while page := rows.fetchmany(_PAGE):
                labels = spam_filter.labels_of([known_as for _, known_as in page])
                self._sql.executemany(
                    "UPDATE mail SET spam = ?, labelled = 1, in_both = 0 WHERE identity = ?",
                    [(labels[known_as], it) for it, known_as in page if known_as in labels],
                )

    def catalogue(self) -> Catalogue:
        rows = self._sql.execute(
            """SELECT id, folder, date, spam, in_both, labelled, own,
                known_sender OR EXISTS (SELECT 1 FROM contacts WHERE digest = sender)
            FROM mail ORDER BY date, identity"""
        )
        table = np.fromiter(rows, np.dtype("intp, intp, f8, ?, ?, ?, ?, ?"))
        return Catalogue(*(table[name] for name in table.dtype.names or ()))

    def text(self, number: int) -> bytes:
        query = "SELECT message FROM texts WHERE id = ?"
        message: bytes = self._sql.execute(query, (int(number),)).fetchone()[0]
        return message

    def for_learning(self, number: int) -> tuple[bytes, bytes, bytes]:
        """Its text, its identity, and any features that were kept."""
        query = """SELECT message, identity, ifnull(features, x'')
            FROM texts JOIN mail USING (id) LEFT JOIN extracted USING (id) WHERE id = ?"""
        row: tuple[bytes, bytes, bytes] = self._sql.execute(query, (int(number),)).fetchone()
        return row

    def keep_features(self, number: int, features: bytes) -> None:
        self._sql.execute("INSERT INTO extracted VALUES (?, ?)", (int(number), features))

    def location(self, number: int) -> str:
        query = "SELECT location FROM mail WHERE id = ?"
        return os.fsdecode(self._sql.execute(query, (int(number),)).fetchone()[0])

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

    def add_key(self, key: bytes) -> bool:
        """Note a `Placement`'s key. False if another folder has shown that message already."""
        return bool(self._sql.execute("INSERT OR IGNORE INTO keys VALUES (?)", (key,)).rowcount)

    def forget_keys(self) -> None:
        self._sql.execute("DELETE FROM keys")
