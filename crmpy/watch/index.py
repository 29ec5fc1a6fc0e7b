"""Where each message was last seen, on disk, so that memory does not grow with the mailbox."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crmpy.accounts.account import Folder, MessageRef
from crmpy.accounts.roles import Role
from crmpy.errors import printable
from crmpy.watch.filing_log import TO_FILE, FilingLog
from crmpy.watch.guess_queue import GuessQueue
from crmpy.watch.moves import PAIRING_SECONDS, Arrival, Changes, Copy, Departure, Move

PAGE = 1000
# Mail shows in these by itself, so its coming there is no move.
_PASSIVE_ROLES = (Role.ALL, Role.SENT)
# Departures this close together are one action, even if a scan falls in the middle of it.
_ONE_ACTION_SECONDS = 300
# Trouble that lasts is worth a reminder, and trouble that has passed need not be kept.
_REPORT_AGAIN_SECONDS = 30 * 86_400


class IndexedFolder(NamedTuple):
    id: int
    name: str
    role: str
    generation: str
    stamp: str | None
    # Its mail is only to be recorded: nothing in it has moved.
    quiet: bool
    # No new delivery has this key or a lower one. None until the folder has been listed, if all
    # that is then in it counts as old.
    last_old_key: bytes | None


class Index:
    """The queries on the tables of `index_file`. They keep to what SQLite 3.8 has."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def is_empty(self) -> bool:
        return not self._folders()

    def size(self) -> int:
        return int(self._sql.execute("SELECT count(*) FROM copies").fetchone()[0])

    def roles(self) -> dict[str, Role]:
        """Each folder's, by its printable name."""
        return {name: Role(record.role) for name, record in self._folders().items()}

    def _folders(self) -> dict[str, IndexedFolder]:
        return {row[1]: IndexedFolder(*row) for row in self._sql.execute("SELECT * FROM folders")}

    def match_folders(self, folders: Sequence[Folder], now: float) -> list[IndexedFolder]:
        """Bring the list of folders up to date, and give the record of each."""
        stale = self._folders()
        first_run = not stale
        changed = []
        for folder in folders:
            known = stale.get(printable(folder.name))
            same = known and (known.role, known.generation) == (folder.role, str(folder.generation))
            # What was last seen in a folder stands while it cannot be opened.
            if known and (same or folder.generation is None):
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
                quiet |= folder.generation is None
                # An inbox is never made anew: it was only missing from the list for a while.
                holds_old_mail = quiet or known or folder.is_inbox
                self._sql.execute(
                    "INSERT INTO folders VALUES (NULL, ?, ?, ?, NULL, ?, ?)",
                    (name, folder.role, generation, quiet, None if holds_old_mail else b""),
                )
            for known in stale.values():
                self._sql.execute("DELETE FROM folders WHERE id = ?", (known.id,))
        current = self._folders()
        return [current[printable(folder.name)] for folder in folders]

    def _depart(self, folder: IndexedFolder, now: float, condition: str) -> None:
        gone = f"FROM copies WHERE folder = :id AND {condition}"
        values = {"id": folder.id, "role": folder.role, "now": now}
        self._sql.execute(
            f"INSERT INTO departures SELECT NULL, fingerprint, :role, origin, :now {gone}", values
        )
        self._sql.execute(f"DELETE {gone}", values)

    def compare(self, folder: IndexedFolder, listing: Iterable[MessageRef], now: float) -> None:
        """Record what has left the folder, and keep its listing for the next three methods."""
        with self._sql:
            self._sql.execute("DELETE FROM listing")
            self._sql.executemany("INSERT OR REPLACE INTO listing VALUES (?, ?)", listing)
            self._depart(folder, now, "key NOT IN (SELECT key FROM listing)")
            listed = "(SELECT locator FROM listing WHERE listing.key = copies.key)"
            self._sql.execute(
                f"UPDATE copies SET locator = {listed} WHERE folder = ? AND locator != {listed}",
                (folder.id,),
            )

    def unrecorded(self, folder: IndexedFolder) -> Iterator[list[MessageRef]]:
        """What is new in the listing, a page at a time."""
        last = b""
        while page := self._sql.execute(
            """SELECT key, locator FROM listing WHERE key > ? AND NOT EXISTS
            (SELECT 1 FROM copies WHERE folder = ? AND key = listing.key) ORDER BY key LIMIT ?""",
            (last, folder.id, PAGE),
        ).fetchall():
            yield [MessageRef(*row) for row in page]
            last = page[-1][0]

    def add(
        self,
        record: IndexedFolder,
        folder: Folder,
        copies: Iterable[tuple[MessageRef, bytes, str]],
        now: float,
    ) -> None:
        """Record (reference, fingerprint, tag)s. Old mail gets 0 for the time it was first seen."""
        arrived = None if record.quiet or record.role in _PASSIVE_ROLES else now
        rows = self._sql.execute("SELECT key FROM backlog WHERE folder = ?", (record.id,))
        backlog = {key for (key,) in rows}

        def first_seen(key: bytes) -> float:
            if record.last_old_key is None or key in backlog:
                return 0
            return 0 if folder.last_key is not None and key <= record.last_old_key else now

        with self._sql:
            self._sql.executemany(
                "INSERT INTO copies VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0, ?)",
                (
                    (record.id, *ref, fingerprint, tag, record.role, arrived, first_seen(ref.key))
                    for ref, fingerprint, tag in copies
                ),
            )

    def mark_scanned(self, record: IndexedFolder, folder: Folder, complete: bool) -> None:
        """It is `complete` if every message that was listed has been added."""
        is_first = record.last_old_key is None
        last_old_key = (folder.last_key if is_first else record.last_old_key) or b""
        if folder.last_key is not None and (complete or is_first):
            (highest,) = self._sql.execute("SELECT max(key) FROM listing").fetchone()
            last_old_key = max(last_old_key, highest or b"")
        stamp = folder.stamp if complete else None
        if not record.quiet and (stamp, last_old_key) == (record.stamp, record.last_old_key):
            return
        with self._sql:
            self._sql.execute(
                "UPDATE folders SET stamp = ?, quiet = 0, last_old_key = ? WHERE id = ?",
                (stamp, last_old_key, record.id),
            )
            if complete:
                self._sql.execute("DELETE FROM backlog WHERE folder = ?", (record.id,))
            elif is_first and folder.last_key is None:
                self._sql.execute(
                    """INSERT INTO backlog SELECT :id, key FROM listing
                    WHERE key NOT IN (SELECT key FROM copies WHERE folder = :id)""",
                    {"id": record.id},
                )

    def leaving_junk(self, now: float) -> int:
        """How many messages have just left Junk, straight or by way of Trash."""
        (count,) = self._sql.execute(
            """SELECT count(*) FROM departures AS gone WHERE origin = 'junk' AND NOT EXISTS
            (SELECT 1 FROM copies JOIN folders ON folder = folders.id
                WHERE fingerprint = gone.fingerprint AND folders.role = gone.role)
            AND (time > ? OR fingerprint IN (SELECT fingerprint FROM copies WHERE arrived NOT NULL))
            """,
            (now - _ONE_ACTION_SECONDS,),
        ).fetchone()
        return int(count)

    def unsettled(self, now: float) -> Iterator[list[Changes]]:
        last = b""
        while page := self._sql.execute(
            """SELECT DISTINCT fingerprint FROM copies INDEXED BY unsettled
            WHERE arrived NOT NULL AND fingerprint > ? ORDER BY fingerprint LIMIT ?""",
            (last, PAGE),
        ).fetchall():
            yield [self._changes(row, now) for row in page]
            (last,) = page[-1]

    def _changes(self, key: tuple[bytes], now: float) -> Changes:
        departures = self._sql.execute(
            "SELECT id, role, origin FROM departures WHERE fingerprint = ? ORDER BY id", key
        ).fetchall()
        copies = self._sql.execute(
            """SELECT copies.id, role, folder, locator, tag, arrived, first_seen
            FROM copies JOIN folders ON folder = folders.id WHERE fingerprint = ?""",
            key,
        ).fetchall()
        judged_spam = self._sql.execute(
            "SELECT 1 FROM judged_spam WHERE fingerprint = ? AND certain", key
        ).fetchone()
        # A new delivery shows in All Mail too, and perhaps one scan sooner.
        has_older_copy = any(
            arrived is None and (role not in _PASSIVE_ROLES or first_seen < now - PAIRING_SECONDS)
            for _, role, *_, arrived, first_seen in copies
        )
        arrivals = [
            Arrival._make((*row[:-1], not row[-1])) for row in copies if row[-2] is not None
        ]
        left = [Departure(*row) for row in departures]
        return Changes(key[0], left, arrivals, has_older_copy, bool(judged_spam))

    def settle(self, moves: Sequence[Move]) -> None:
        with self._sql:
            self._sql.executemany(
                "UPDATE copies SET arrived = NULL, origin = ?, to_file = ? WHERE id = ?",
                [(move.origin, TO_FILE[move.file_in], move.arrival.id) for move in moves],
            )
            self._sql.executemany(
                "DELETE FROM departures WHERE id = ?",
                [(move.departure.id,) for move in moves if move.departure],
            )
            self._sql.executemany(
                "DELETE FROM judged_spam WHERE fingerprint = ?",
                [(move.fingerprint,) for move in moves if move.spam is not None],
            )
            self._sql.executemany(
                "INSERT OR REPLACE INTO judged_spam VALUES (?, 1, ?)",
                [(move.fingerprint, move.judged_spam) for move in moves if move.judged_spam],
            )
            FilingLog(self._sql).note_moves(moves)
            GuessQueue(self._sql).note_moves(moves)

    def drop_explained_departures(self) -> None:
        """A message that goes to Junk leaves all its Gmail labels, but arrives only once.

        The spare departures would make its way back look like a move between good folders.
        """
        with self._sql:
            self._sql.execute(
                """DELETE FROM departures WHERE origin != 'junk' AND EXISTS
                (SELECT 1 FROM copies WHERE fingerprint = departures.fingerprint
                    AND origin = 'junk' AND arrived IS NULL)
                AND fingerprint NOT IN (SELECT fingerprint FROM copies WHERE arrived NOT NULL)"""
            )

    def expire(self, now: float) -> None:
        """What left and never turned up elsewhere was deleted."""
        with self._sql:
            self._sql.execute("DELETE FROM reported WHERE time < ?", (now - _REPORT_AGAIN_SECONDS,))
            if self._sql.execute(
                """DELETE FROM departures WHERE time < ? AND fingerprint NOT IN
                (SELECT fingerprint FROM copies WHERE arrived NOT NULL)""",
                (now - PAIRING_SECONDS,),
            ).rowcount:
                for table in "judged_spam", "filed":
                    self._sql.execute(
                        f"""DELETE FROM {table}
                        WHERE fingerprint NOT IN (SELECT fingerprint FROM copies)
                        AND fingerprint NOT IN (SELECT fingerprint FROM departures)"""
                    )

    def settled_copies(self, folder: int, refs: Iterable[MessageRef]) -> list[Copy]:
        """Those of these messages that are known, and are not in the middle of a move."""
        query = """SELECT id, folder, locator, fingerprint FROM copies
            WHERE folder = ? AND key = ? AND arrived IS NULL"""
        return [Copy(*row) for ref in refs for row in self._sql.execute(query, (folder, ref.key))]

    def unreported(self, troubles: Iterable[str], now: float) -> list[str]:
        """Those that no earlier scan, in any run, has been given."""
        insert = "INSERT OR IGNORE INTO reported VALUES (?, ?)"
        with self._sql:
            return [
                it for it in troubles if self._sql.execute(insert, (printable(it), now)).rowcount
            ]
