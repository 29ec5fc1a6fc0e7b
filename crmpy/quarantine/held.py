"""Listing, marking and removing the messages in a quarantine."""

import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from crmpy import history
from crmpy.database.configuration import CurrentAliases
from crmpy.database.files import remove, replace_file, sync, write_lock
from crmpy.errors import DatabaseError, InputError
from crmpy.history.outcomes import PURGED
from crmpy.quarantine import index
from crmpy.quarantine.files import CONFIRMED, SUBFOLDERS, flags_of, path_of, read_held
from crmpy.quarantine.files import Held as Held
from crmpy.quarantine.files import NotHeld as NotHeld
from crmpy.quarantine.index import recipient_name
from crmpy.quarantine.selection import Selection
from crmpy.quarantine.selection import Wanted as Wanted
from crmpy.quarantine.storing import with_envelope

EVERYTHING = Wanted()


class Quarantine:
    """`directory` is the database, for its aliases and its history. Threads may share it."""

    def __init__(self, maildir: str, directory: str) -> None:
        self.maildir = maildir
        self.directory = directory
        self.aliases = CurrentAliases(directory)

    def lock(self) -> write_lock:
        if not all(os.path.isdir(f"{self.maildir}/{it}") for it in SUBFOLDERS):
            os.listdir(self.maildir)  # It may be missing, or closed to this account.
            raise InputError(f"{self.maildir} is not a quarantine: it has no new and cur folders")
        return write_lock(self.maildir)

    @contextmanager
    def indexed(self, catch_up: bool = True) -> Iterator[sqlite3.Connection]:
        """The index, with the lock held."""
        with self.lock(), index.open_index(self.maildir) as sql:
            if catch_up:
                # Someone may have deleted them with a mail reader.
                history.note_outcome(self.directory, index.catch_up(sql, self.maildir), PURGED)
            yield sql

    def is_theirs(self, address: str, user: str, any_domain: bool = False) -> bool:
        """An alias that is given as the user stands for itself alone."""
        name = recipient_name(address)
        names = (name, self.aliases.resolve(name))
        return user in names or (any_domain and user in (it.partition("@")[0] for it in names))

    def select(self, sql: sqlite3.Connection, wanted: Wanted) -> Selection:
        names = None
        if wanted.user:
            user = recipient_name(wanted.user)
            likely = index.names_with(sql, self.aliases.current().local_parts(user))
            names = {it for it in likely if self.is_theirs(it, user, wanted.any_domain)}
        return Selection(sql, self.maildir, wanted, names)

    def messages(self, wanted: Wanted = EVERYTHING) -> list[Held]:
        """Newest first."""
        with self.indexed() as sql:
            return list(self.select(sql, wanted).messages())

    def count(self, wanted: Wanted = EVERYTHING) -> int:
        with self.indexed() as sql:
            return self.select(sql, wanted).count()

    def find(self, held_id: str, user: str = "") -> Held:
        """With a user, a message that is not held for them is not found."""
        with self.indexed(catch_up=False) as sql:
            return self._find(sql, held_id, user)

    def _find(self, sql: sqlite3.Connection, held_id: str, user: str) -> Held:
        index.refresh(sql, self.maildir, path_of(self.maildir, held_id))
        for held in self.select(sql, Wanted(user, id=held_id)).messages():
            return held
        raise NotHeld(held_id, user and f"is not held for {user}")

    def confirm(self, held_id: str, spam: bool, user: str = "") -> None:
        """Note whether the admin, or one user, agrees that it is spam. It stays until purged."""
        with self.indexed(catch_up=False) as sql:
            held = self._find(sql, held_id, user)
            if user:
                self.select(sql, Wanted(user, id=held_id)).confirm(spam)
            elif (CONFIRMED in flags_of(held.path)) != spam:
                flags = "".join(sorted(set(flags_of(held.path)) ^ {CONFIRMED}))
                os.rename(held.path, f"{self.maildir}/cur/{held.id}:2,{flags}")

    def take_out(self, held_id: str, recipients: Collection[str]) -> bool:
        """Durably stop holding it for these recipients. True if it is still held for others."""
        with self.lock():
            path = path_of(self.maildir, held_id)
            remains = remove_recipients(path, recipients)
            sync(os.path.dirname(path))
            # The message is delivered by now, which a damaged index must not hide.
            with suppress(DatabaseError, OSError), index.open_index(self.maildir) as sql:
                if remains:
                    index.refresh(sql, self.maildir, path)
                else:
                    index.drop(sql, [held_id])
        return remains


def remove_recipients(path: str, recipients: Collection[str]) -> bool:
    """Rewrite the file's envelope, or delete it if nobody is left. True if it remains."""
    held = read_held(path)[0]
    if others := [it for it in held.recipients if it not in recipients]:
        replace_file(path, with_envelope(held.read(), held.envelope_sender, others))
        os.utime(path, (held.time, held.time))
    else:
        remove(path)
    return bool(others)
