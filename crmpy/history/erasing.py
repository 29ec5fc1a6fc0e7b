"""Erasing a message's or a user's history, at once. Unlike recording, a failure is an error."""

import re
import sqlite3
from collections.abc import Iterable

from crmpy.database.lesson import Lesson
from crmpy.history import store
from crmpy.history.entry import OwnerOf, owner_namer
from crmpy.history.housekeeping import open_history
from crmpy.history.keys import KEY_ONLY, header_key
from crmpy.history.schema import OWNERS_LABEL
from crmpy.history.search import Row, row_with, text_of
from crmpy.settings.aliases import plain_name

# What stands in a shared row where a removed user's address stood.
REMOVED = "[removed]"
_IN_A_NAME = r"[\w.=%+-]"


def rows_of(sql: sqlite3.Connection, lessons: Iterable[Lesson], user: str | None) -> list[int]:
    """The ids of these messages: one user's copies, or with None everyone's."""
    keys = {(it.identities, _header_key(it.message)) for it in lessons}
    return sorted({number for key in keys for number in store.copies(sql, *key, user)})


def _header_key(message: bytes) -> bytes:
    if not message or message[:-16] == KEY_ONLY:
        return message[-16:]
    return header_key(message)


def forget(directory: str, user: str | None, lessons: Iterable[Lesson]) -> int:
    """Erase the rows of these messages, and give how many there were."""
    with open_history(directory) as sql, sql:
        store.delete(sql, ids := rows_of(sql, lessons, user))
    return len(ids)


def remove_user(directory: str, user: str) -> int:
    """Erase a user's mail, and their address from mail that others got too. Gives how many rows.

    An alias that is given as the user stands for itself alone.
    """
    owner_of = owner_namer(directory)
    with open_history(directory) as sql, sql:
        theirs = [it for (it,) in sql.execute("SELECT id FROM owners WHERE user = ?", [user])]
        sql.execute("DELETE FROM owners WHERE user = ?", [user])
        store.delete(sql, [it for it in theirs if not _keep_for_others(sql, it, user, owner_of)])
        # The next hop may name them in its reply about an alias, and a row that is nobody's shows
        # its To field.
        mentions = """SELECT id, detail, recipients, id NOT IN (SELECT id FROM owners) FROM messages
            WHERE instr(lower(detail), :name) OR user = '' AND instr(lower(recipients), :name)"""
        pattern = _pattern({user})
        found = sql.execute(mentions, {"name": user.partition("@")[0]}) if "@" in user else ()
        for number, detail, recipients, is_nobodys in list(found):
            shown = pattern.sub(REMOVED, recipients) if is_nobodys else recipients
            if shown != recipients or pattern.search(detail):
                store.update(sql, number, detail=pattern.sub(REMOVED, detail), recipients=shown)
    return len(theirs)


def _keep_for_others(sql: sqlite3.Connection, number: int, user: str, owner_of: OwnerOf) -> bool:
    """Take the user out of a row. False, with nothing done, if it was theirs alone."""
    owners = {it for (it,) in sql.execute("SELECT user FROM owners WHERE id = ?", [number])}
    if not owners or not (row := row_with(sql, number)):
        return False

    def is_theirs(name: str) -> bool:
        # A name that owns the row by itself was not yet an alias when the message came.
        is_alias = owner_of(name) == user and name not in owners
        return is_alias or user in (name, name.partition("@")[0])

    names = set(filter(is_theirs, map(plain_name, row.addresses)))
    if not (others := [it for it in row.addresses if plain_name(it) not in names]):
        return False
    logins = {it.partition("@")[0] for it in names}
    logins -= {plain_name(it).partition("@")[0] for it in others}
    store.drop_owners(sql, number, names | logins)
    _blank_out(sql, row, _pattern({it for it in (user, *names) if "@" in it} or {user}))
    is_gone = row.user in {user, *names, *logins}
    store.update(sql, number, recipients="\n".join(others), user="" if is_gone else row.user)
    # Their label goes with them.
    sql.execute(f"UPDATE messages SET trained = ({OWNERS_LABEL}) WHERE id = :id", {"id": number})
    return True


def _blank_out(sql: sqlite3.Connection, row: Row, addresses: re.Pattern[str]) -> None:
    columns = ("sender", "envelope_sender", "subject", "reason", "detail")
    store.update(sql, row.id, **{it: addresses.sub(REMOVED, getattr(row, it)) for it in columns})
    if text := text_of(sql, row.id):
        blanked = addresses.sub(REMOVED, text.decode(errors="surrogateescape"))
        store.set_text(sql, row.id, blanked.encode(errors="surrogateescape"))


def _pattern(names: set[str]) -> re.Pattern[str]:
    """It matches these whole names, in any letter case and with any +detail."""
    parts = (it.partition("@") for it in names)
    choices = "|".join(
        rf"{re.escape(local)}(?:\+{_IN_A_NAME}{{0,64}}+)?{re.escape(at + domain)}"
        for local, at, domain in parts
    )
    return re.compile(rf"(?<![\w.+-])(?:{choices})(?![\w-]|\.\w)", re.IGNORECASE)
