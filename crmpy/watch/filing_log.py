"""The index's record of what is to be filed, what was filed, and what has been put back.

A row of `filed` is written before its message moves, so a kill loses no trace of a move. Its state
is `filed`, then `returning` while `unfile` moves it back, and `kept` once it is back or the user
has rescued it.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crmpy.accounts.roles import Role
from crmpy.watch.moves import Copy, Move

# The values of `copies.to_file`.
TO_FILE = {None: 0, Role.JUNK: 1, Role.UNSURE: 2}
_PAGE = 500
_ROLE_OF_COPY = "(SELECT role FROM folders WHERE id = copies.folder)"


class FiledCopy(NamedTuple):
    copy: Copy
    # Its locator in the inbox.
    old_locator: bytes | None
    # Flagged mail is not filed, but an index from an earlier release may list some.
    was_flagged: bool


class FilingLog:
    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def queue(self, judged: Sequence[tuple[Copy, Role, bytes | None]]) -> None:
        """Old mail to be filed: each with its folder's role and, for spam, whole fingerprint."""
        with self._sql:
            self._sql.executemany(
                "UPDATE copies SET to_file = ? WHERE id = ?",
                [(TO_FILE[role], copy.id) for copy, role, _ in judged],
            )
            self._sql.executemany(
                "INSERT OR REPLACE INTO judged_spam VALUES (?, 1, ?)",
                [(copy.fingerprint, whole) for copy, _, whole in judged if whole],
            )

    def queued(self, folder: int, role: Role) -> Iterator[list[Copy]]:
        """A page at a time. Each is struck off when the next is asked for."""
        while page := self._sql.execute(
            """SELECT id, folder, locator, fingerprint FROM copies
            WHERE folder = ? AND to_file AND to_file = ? LIMIT ?""",
            (folder, TO_FILE[role], _PAGE),
        ).fetchall():
            yield [Copy(*row) for row in page]
            with self._sql:
                self._sql.executemany(
                    "UPDATE copies SET to_file = 0 WHERE id = ?", [row[:1] for row in page]
                )

    def note_filing(self, mail: Sequence[Copy], role: Role, now: float) -> None:
        with self._sql:
            self._sql.executemany(
                "INSERT OR IGNORE INTO filed VALUES (?, 'filed', ?, ?, ?, 0)",
                [(it.fingerprint, role, now, it.locator) for it in mail],
            )

    def note_moves(self, moves: Sequence[Move]) -> None:
        """What the user has moved is no longer ours to move. Call it within a transaction."""
        self._sql.executemany(
            "DELETE FROM filed WHERE fingerprint = ? AND role != ? AND state != 'kept'",
            [(it.fingerprint, it.arrival.role) for it in moves if _changes_role(it)],
        )
        self._sql.executemany(
            "INSERT OR REPLACE INTO filed VALUES (?, 'kept', NULL, ?, NULL, 0)",
            [(it.fingerprint, it.arrival.time) for it in moves if it.spam is False],
        )

    def _state(self, fingerprint: bytes) -> str | None:
        row = self._sql.execute("SELECT state FROM filed WHERE fingerprint = ?", (fingerprint,))
        return next((state for (state,) in row.fetchall()), None)

    def is_kept(self, fingerprint: bytes) -> bool:
        return self._state(fingerprint) == "kept"

    def half_moved_copy(self, copy: Copy, target: int) -> bytes | None:
        """The locator of a copy in `target` that an earlier try at moving it may have made."""
        rows = self._sql.execute(
            """SELECT locator FROM copies JOIN filed USING (fingerprint)
            WHERE fingerprint = ? AND folder = ? AND first_seen >= time""",
            (copy.fingerprint, target),
        )
        return next((locator for (locator,) in rows.fetchall()), None)

    def filed_since(self, start: float) -> list[FiledCopy]:
        """What is still where it was filed, the oldest first."""
        rows = self._sql.execute(
            f"""SELECT id, folder, locator, fingerprint, old_locator, was_flagged
            FROM filed JOIN copies USING (fingerprint)
            WHERE role = {_ROLE_OF_COPY} AND (state = 'returning' OR state = 'filed' AND time >= ?)
            ORDER BY time, id""",
            (start,),
        )
        return [FiledCopy(Copy(*row[:4]), row[4], bool(row[5])) for row in rows]

    def note_returning(self, mail: Sequence[Copy]) -> None:
        with self._sql:
            self._sql.executemany(
                "UPDATE filed SET state = 'returning' WHERE fingerprint = ?",
                [(it.fingerprint,) for it in mail],
            )

    def settle_returns(self) -> None:
        """What `unfile` has brought back is no move of the user's, and no new delivery."""
        copies = "SELECT 1 FROM copies WHERE fingerprint = filed.fingerprint"
        back = self._sql.execute(
            f"""SELECT fingerprint, EXISTS ({copies} AND {_ROLE_OF_COPY} = filed.role) FROM filed
            WHERE state = 'returning' AND EXISTS ({copies} AND {_ROLE_OF_COPY} = 'good')"""
        ).fetchall()
        if not back:
            return
        # One that is in both folders was copied, and is yet to be deleted.
        done = [(fingerprint,) for fingerprint, is_in_both in back if not is_in_both]
        with self._sql:
            self._sql.executemany(
                f"""UPDATE copies SET arrived = NULL, to_file = 0, origin = {_ROLE_OF_COPY}
                WHERE fingerprint = ?""",
                [row[:1] for row in back],
            )
            self._sql.executemany("DELETE FROM departures WHERE fingerprint = ?", done)
            self._sql.executemany("DELETE FROM judged_spam WHERE fingerprint = ?", done)
            self._sql.executemany("UPDATE filed SET state = 'kept' WHERE fingerprint = ?", done)


def _changes_role(move: Move) -> bool:
    return bool(move.departure and move.departure.role != move.arrival.role)
