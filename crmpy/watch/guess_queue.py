"""The index's list of new mail that will be guessed at if it stays where it is."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crmpy.watch.moves import Copy, Move


class Candidate(NamedTuple):
    copy: Copy
    spam: bool
    # When it came to Junk, or was first seen to have been read. None while it is unread.
    since: float | None


class GuessQueue:
    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def note_moves(self, moves: Sequence[Move]) -> None:
        """Call it within a transaction."""
        self._sql.executemany(
            "DELETE FROM guesses WHERE fingerprint = ?",
            [(it.fingerprint,) for it in moves if it.spam is not None],
        )
        self._sql.executemany(
            "INSERT OR IGNORE INTO guesses VALUES (?, ?, ?, ?)",
            [
                (it.fingerprint, it.guess, it.arrival.time, it.arrival.time if it.guess else None)
                for it in moves
                if it.guess is not None
            ],
        )

    def candidates(self) -> list[Candidate]:
        """Each copy of those that lie only where their label would have them, the oldest first.

        `origin` is the role of its folder, unless it came there in a move that is not trusted.
        """
        rows = self._sql.execute(
            """SELECT copies.id, folder, locator, fingerprint, spam, since
            FROM guesses CROSS JOIN copies USING (fingerprint) JOIN folders ON folder = folders.id
            WHERE origin = role AND (role = 'junk' OR NOT spam) AND NOT EXISTS (
                SELECT 1 FROM copies AS other JOIN folders AS place ON other.folder = place.id
                WHERE other.fingerprint = guesses.fingerprint AND (
                    other.arrived NOT NULL OR place.role NOT IN
                    ('all', CASE WHEN spam THEN 'junk' ELSE 'good' END)
                )
            ) ORDER BY added, copies.id"""
        )
        return [Candidate(Copy(*row[:4]), bool(row[4]), row[5]) for row in rows]

    def note_read(self, since: Iterable[tuple[float | None, bytes]]) -> None:
        """Set each fingerprint's `since`."""
        with self._sql:
            self._sql.executemany("UPDATE guesses SET since = ? WHERE fingerprint = ?", since)

    def remove(self, fingerprints: Iterable[bytes]) -> None:
        with self._sql:
            self._sql.executemany("DELETE FROM guesses WHERE fingerprint = ?", zip(fingerprints))

    def count_learned_spam(self, number: int) -> None:
        with self._sql:
            self._sql.execute("UPDATE guessed SET spam = spam + ?", (number,))

    def learned_spam(self) -> int:
        """How many spam have ever been learned by guessing."""
        return int(self._sql.execute("SELECT spam FROM guessed").fetchone()[0])

    def expire(self, added_before: float) -> None:
        with self._sql:
            self._sql.execute("DELETE FROM guesses WHERE added < ?", (added_before,))
