"""The ledger's digests of whom the user wrote to, and of the messages that they sent."""

from collections.abc import Iterable
from sqlite3 import Connection

# A sent message adds about two, so this is 25 years of 10 messages a day, in 7 MB.
CONTACTS_KEPT = 200_000


class Contacts:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def all(self) -> list[int]:
        """Oldest first."""
        return [
            digest for (digest,) in self._sql.execute("SELECT digest FROM contacts ORDER BY id")
        ]

    def unknown(self, digests: Iterable[int]) -> list[int]:
        query = "SELECT 1 FROM contacts WHERE digest = ?"
        return [
            it for it in dict.fromkeys(digests) if not self._sql.execute(query, [it]).fetchone()
        ]

    def add(self, digests: Iterable[int]) -> list[int]:
        """Gives those that were new."""
        if new := self.unknown(digests):
            self._sql.executemany("INSERT INTO contacts VALUES (NULL, ?)", zip(new))
            query = "DELETE FROM contacts WHERE id <= (SELECT max(id) FROM contacts) - ?"
            self._sql.execute(query, [CONTACTS_KEPT])
        return new
