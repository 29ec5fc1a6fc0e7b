"""Choosing held messages from the index."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from crmpy.history.text import search_condition
from crmpy.quarantine.files import Held
from crmpy.quarantine.index import recipient_name


@dataclass(frozen=True)
class Wanted:
    """Which held messages. Each field that is set narrows the choice."""

    # Exactly this user, under any alias or +detail. A message then shows only their addresses.
    user: str = ""
    # Words that must all be in the sender, a recipient or the subject.
    text: str = ""
    confirmed: bool | None = None
    id: str = ""
    # Only those that no digest has listed for the user.
    unlisted: bool = False
    header_key: bytes | None = None
    # Let a user without a domain stand for that name at every domain. For the admin only.
    any_domain: bool = False


class Selection:
    """`names` are the recipients whom the wanted user stands for, or None for everyone."""

    def __init__(
        self, sql: sqlite3.Connection, maildir: str, wanted: Wanted, names: Collection[str] | None
    ) -> None:
        self._sql, self._maildir, self._names = sql, maildir, names
        conditions, words = search_condition(wanted.text)
        self._theirs = "1" if names is None else "name IN (SELECT value FROM json_each(:names))"
        marks = f"SELECT min(confirmed) FROM recipients WHERE number = h.number AND {self._theirs}"
        self._confirmed = f"(flagged OR ifnull(({marks}), 0))"
        unlisted = " AND NOT listed" * wanted.unlisted
        for applies, condition in (
            (
                names is not None,
                f"number IN (SELECT number FROM recipients WHERE {self._theirs}{unlisted})",
            ),
            (wanted.confirmed is not None, f"{self._confirmed} = :confirmed"),
            (wanted.id, "id = :id"),
            (wanted.header_key is not None, "header_key = :header_key"),
        ):
            conditions += [condition] * bool(applies)
        self._source = f"FROM held h WHERE {' AND '.join(conditions) or 1}"
        encoded = {"id": os.fsencode(wanted.id), "names": json.dumps(list(names or ()))}
        self._values = vars(wanted) | words | encoded

    def count(self) -> int:
        return int(self._sql.execute(f"SELECT count(*) {self._source}", self._values).fetchone()[0])

    def ids(self) -> list[str]:
        rows = self._sql.execute(f"SELECT id {self._source}", self._values)
        return [os.fsdecode(it) for (it,) in rows]

    def messages(self, least_certain: bool = False, most: int = -1) -> Iterator[Held]:
        """Newest first, unless the least certain are to be."""
        columns = f"id, path, time, size, pr, sender, subject, envelope, {self._confirmed}"
        order = "abs(pr), " * least_certain + "time DESC, number DESC"
        query = f"SELECT {columns} {self._source} ORDER BY {order} LIMIT :most"
        for row in self._sql.execute(query, self._values | {"most": most}):
            key, name, time, size, pr, author, subject, envelope, confirmed = row
            sender, *recipients = json.loads(envelope)
            if self._names is not None:
                recipients = [it for it in recipients if recipient_name(it) in self._names]
            path = f"{self._maildir}/{os.fsdecode(name)}"
            facts = (time, size, pr, author, subject, sender, tuple(recipients), bool(confirmed))
            yield Held(os.fsdecode(key), path, *facts)

    def confirm(self, spam: bool) -> None:
        """Set the chosen recipients' own mark."""
        change = f"""UPDATE recipients SET confirmed = :spam
            WHERE number IN (SELECT number {self._source}) AND {self._theirs}"""
        self._sql.execute(change, self._values | {"spam": spam})
