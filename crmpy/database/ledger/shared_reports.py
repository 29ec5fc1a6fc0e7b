"""The spam that users' reports have taught the shared model, and the bounds on it.

Each is a guess with a reporter, so that the admin's own training overrules it.
"""

from collections import Counter
from sqlite3 import Connection

from crmpy.database.state import Head

# One user has at most so many more than the others' mean, so that nobody outweighs the rest.
ABOVE_THE_USUAL, MOST_PER_USER = 5, 50
# In all, so many for each good message that the shared model knows, between these two bounds.
PER_HAM, FEWEST_IN_ALL, MOST_IN_ALL = 2, 100, 2000
# Their text is never evicted, since withdrawing a report needs it.
MOST_BYTES = 64 << 20


class SharedReports:
    def __init__(self, sql: Connection, head: Head) -> None:
        self._sql = sql
        self._head = head

    def all(self) -> list[tuple[bytes, str, int]]:
        """Each one's identity, reporter and size, newest first."""
        query = """SELECT identity, reporter, length(message) FROM guesses
            JOIN messages USING (id) JOIN contents USING (id)
            WHERE reporter NOT NULL ORDER BY id DESC"""
        return self._sql.execute(query).fetchall()

    def count(self, reporter: str) -> int:
        query = "SELECT count(*) FROM guesses WHERE reporter = ?"
        return int(self._sql.execute(query, [reporter]).fetchone()[0])

    def excess(self, reporter: str, all_of_theirs: bool) -> list[bytes]:
        """The identities of those to withdraw: the oldest, of this user and then of everyone."""
        reports = self.all()
        others = Counter(user for _, user, _ in reports if user != reporter)
        usual = others.total() // len(others) if others else 0
        theirs = 0 if all_of_theirs else min(usual + ABOVE_THE_USUAL, MOST_PER_USER)
        count = min(max(PER_HAM * self._head.ham, FEWEST_IN_ALL), MOST_IN_ALL)
        room, found = MOST_BYTES, []
        for identity, user, size in reports:
            if count > 0 and room >= size and (user != reporter or theirs > 0):
                count, room, theirs = count - 1, room - size, theirs - (user == reporter)
            else:
                found.append(identity)
        return found
