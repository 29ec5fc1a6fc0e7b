"""Where each message was last seen, on disk, so that memory does not grow with the mailbox.

A copy with an `arrived` time, and a row of `departures`, are halves of a move that is not yet
settled. They outlive a scan, because the other half may only show in the next one.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crmpy.database import replace_file
from crmpy.errors import DatabaseError, printable
from crmpy.gateways.watch.account import Entry, Folder
from crmpy.gateways.watch.moves import Arrival, Departure

FORMAT = 1
PAGE = 1000

_SCHEMA = f"""
BEGIN;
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
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Known(NamedTuple):
    id: int
    name: str
    role: str
    generation: str
    stamp: str | None
    # Its mail is only to be recorded: nothing in it has moved.
    quiet: bool


class Changes(NamedTuple):
    """What has happened to the copies of one message."""

    departures: list[Departure]
    arrivals: list[Arrival]
    has_older_copy: bool


class Settled(NamedTuple):
    arrival: Arrival
    departure: Departure | None
    origin: str
    to_file: bool = False


class State:
    def __init__(self, path: str) -> None:
        if not os.path.exists(path):
            replace_file(path, b"")
        self._sql = sqlite3.connect(path)
        (version,) = self._sql.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise DatabaseError(f"{path}: format {version} needs a newer crmpy")
        if not version:
            self._sql.executescript(_SCHEMA)
        self._sql.execute("PRAGMA foreign_keys = ON")
        self._sql.execute("CREATE TEMP TABLE listing (key BLOB PRIMARY KEY, locator) WITHOUT ROWID")

    def close(self) -> None:
        self._sql.close()

    def is_empty(self) -> bool:
        return not self._known()

    def size(self) -> int:
        return int(self._sql.execute("SELECT count(*) FROM copies").fetchone()[0])

    def _known(self) -> dict[str, Known]:
        return {row[1]: Known(*row) for row in self._sql.execute("SELECT * FROM folders")}

    def match_folders(self, folders: Sequence[Folder], now: float) -> list[Known]:
        """Bring the list of folders up to date, and give the record of each."""
        stale = self._known()
        first_run = not stale
        changed = []
        for folder in folders:
            known = stale.get(printable(folder.name))
            if known and (known.role, known.generation) == (folder.role, str(folder.generation)):
                del stale[known.name]
            else:
                changed.append(folder)
        old_generations = {known.generation for known in stale.values()}
        new_generations = {str(folder.generation) for folder in changed}
        with self._sql:
            for folder in changed:
                name, generation = printable(folder.name), str(folder.generation)
                known = stale.get(name)
                if known and known.generation not in new_generations:
                    # Renumbered. What is still there arrives again, and that cancels out.
                    self._depart(known, now, "1")
                # Renaming Junk, or giving it another role, does not make its mail good.
                quiet = first_run or generation in old_generations or bool(known and known.quiet)
                self._sql.execute(
                    "INSERT INTO folders VALUES (NULL, ?, ?, ?, NULL, ?)",
                    (name, folder.role, generation, quiet),
                )
            for known in stale.values():
                self._sql.execute("DELETE FROM folders WHERE id = ?", (known.id,))
        current = self._known()
        return [current[printable(folder.name)] for folder in folders]

    def _depart(self, folder: Known, now: float, condition: str) -> None:
        gone = f"FROM copies WHERE folder = :id AND {condition}"
        values = {"id": folder.id, "role": folder.role, "now": now}
        self._sql.execute(
            f"INSERT INTO departures SELECT NULL, fingerprint, :role, origin, :now {gone}", values
        )
        self._sql.execute(f"DELETE {gone}", values)

    def compare(self, folder: Known, entries: Iterable[Entry], now: float) -> Iterator[list[Entry]]:
        """Record what has left the folder, and give what is new in it, a page at a time."""
        with self._sql:
            self._sql.execute("DELETE FROM listing")
            self._sql.executemany("INSERT OR REPLACE INTO listing VALUES (?, ?)", entries)
            self._depart(folder, now, "key NOT IN (SELECT key FROM listing)")
            self._sql.execute(
                """UPDATE copies SET locator = listing.locator FROM listing WHERE folder = ?
                AND copies.key = listing.key AND copies.locator != listing.locator""",
                (folder.id,),
            )
        last = b""
        while page := self._sql.execute(
            """SELECT key, locator FROM listing WHERE key > ? AND NOT EXISTS
            (SELECT 1 FROM copies WHERE folder = ? AND key = listing.key) ORDER BY key LIMIT ?""",
            (last, folder.id, PAGE),
        ).fetchall():
            yield [Entry(*row) for row in page]
            last = page[-1][0]

    def add(self, folder: Known, copies: Iterable[tuple[Entry, bytes, str]], now: float) -> None:
        """Record (entry, fingerprint, tag)s."""
        arrived = None if folder.quiet else now
        with self._sql:
            self._sql.executemany(
                "INSERT INTO copies VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0)",
                ((folder.id, *entry, *marks, folder.role, arrived) for entry, *marks in copies),
            )

    def mark_scanned(self, folder: Known, stamp: str | None) -> None:
        if folder.quiet or stamp != folder.stamp:
            with self._sql:
                self._sql.execute(
                    "UPDATE folders SET stamp = ?, quiet = 0 WHERE id = ?", (stamp, folder.id)
                )

    def unsettled(self) -> Iterator[list[Changes]]:
        last = b""
        while page := self._sql.execute(
            """SELECT DISTINCT fingerprint FROM copies INDEXED BY unsettled
            WHERE arrived NOT NULL AND fingerprint > ? ORDER BY fingerprint LIMIT ?""",
            (last, PAGE),
        ).fetchall():
            yield [self._changes(row) for row in page]
            (last,) = page[-1]

    def _changes(self, fingerprint: tuple[bytes]) -> Changes:
        departures = self._sql.execute(
            "SELECT id, role, origin FROM departures WHERE fingerprint = ? ORDER BY id", fingerprint
        ).fetchall()
        copies = self._sql.execute(
            """SELECT copies.id, role, folder, locator, tag, arrived
            FROM copies JOIN folders ON folder = folders.id WHERE fingerprint = ?""",
            fingerprint,
        ).fetchall()
        arrivals = [Arrival(*row) for row in copies if row[-1] is not None]
        return Changes(
            [Departure(*row) for row in departures], arrivals, len(arrivals) < len(copies)
        )

    def settle(self, moves: Sequence[Settled]) -> None:
        with self._sql:
            self._sql.executemany(
                "UPDATE copies SET arrived = NULL, origin = ?, to_file = ? WHERE id = ?",
                [(move.origin, move.to_file, move.arrival.id) for move in moves],
            )
            self._sql.executemany(
                "DELETE FROM departures WHERE id = ?",
                [(move.departure.id,) for move in moves if move.departure],
            )

    def expire_departures(self, before: float) -> None:
        """What left and never turned up elsewhere was deleted."""
        with self._sql:
            self._sql.execute(
                """DELETE FROM departures WHERE time < ? AND fingerprint NOT IN
                (SELECT fingerprint FROM copies WHERE arrived NOT NULL)""",
                (before,),
            )

    def to_file(self, folder: int) -> Iterator[list[bytes]]:
        """Pages of locators. Each is struck off when the next is asked for."""
        while page := self._sql.execute(
            "SELECT id, locator FROM copies WHERE folder = ? AND to_file LIMIT ?", (folder, PAGE)
        ).fetchall():
            yield [locator for _, locator in page]
            with self._sql:
                self._sql.executemany(
                    "UPDATE copies SET to_file = 0 WHERE id = ?", [row[:1] for row in page]
                )
