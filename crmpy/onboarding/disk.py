"""Mail on disk as a source: a Maildir, an mbox, or a mail reader's folders."""

import os
from collections.abc import Callable, Iterator
from functools import cache

from crmpy.accounts import folder_names
from crmpy.accounts.layouts import MAILDIR, find_folders
from crmpy.accounts.maildir_files import is_placeholder
from crmpy.accounts.roles import (
    CHOSEN_RANK,
    Chosen,
    Role,
    assign_roles,
    is_inbox_name,
    role_of_label,
)
from crmpy.errors import InputError
from crmpy.mail.stores.index_files import is_index_file
from crmpy.mail.stores.mailboxes import read_stored
from crmpy.mail.stores.marks import Marks
from crmpy.mail.stores.skips import Failure, OnSkip
from crmpy.onboarding.source import Filed, Mail, Place

_INBOX, _ARCHIVED = (
    Place("Inbox", Role.GOOD, True, False),
    Place("Archived", Role.GOOD, False, False),
)


class Disk:
    def __init__(self, path: str, chosen: Chosen, on_skip: OnSkip) -> None:
        self.name = os.path.abspath(os.path.expanduser(path))
        self.kind, folders = find_folders(self.name)
        if not folders:
            raise InputError(f"{self.name}: there is no folder of mail here")
        self.can_be_watched = self.kind == MAILDIR
        self._chosen = chosen
        self._on_skip = on_skip
        self._labelled_place = cache(self._place_of_label)
        # In a lone file, what the user names may be one of Takeout's labels.
        roles = assign_roles(folders.values(), chosen, must_exist=os.path.isdir(self.name))
        self._paths: dict[Place, list[str]] = {}
        for (where, listed), (role, rank) in zip(folders.items(), roles, strict=True):
            place = Place(listed.name, role, is_inbox_name(listed.path[-1]), rank == CHOSEN_RANK)
            if _is_takeout(where):
                self.kind, place = "a Google Takeout export", _ARCHIVED
            self._paths.setdefault(place, []).append(where)

    def close(self) -> None:
        """There is no connection."""

    def places(self) -> list[Place]:
        return list(self._paths)

    def heads(self, place: Place) -> Iterator[bytes]:
        return (mail.message for mail in self.read(place, lambda filed: not filed.deleted))

    def read(self, place: Place, wanted: Callable[[Filed], bool]) -> Iterator[Mail]:
        for stored in read_stored(self._paths[place], self._skipped):
            marks = stored.marks
            where = self._by_labels(marks) if marks.mixed else place
            marked = marks.deleted, marks.draft, marks.spam
            filed = Filed(
                where, stored.source, marks.seen, marks.date or _written(stored.source), *marked
            )
            if is_placeholder(stored.message):
                self._on_skip(stored.source, "mbsync's placeholder for a large message")
            elif wanted(filed):
                yield Mail(filed, stored.message, stored.former)

    def _skipped(self, source: str, why: str) -> None:
        """A subfolder is read in its own turn, and a store's own files are no loss."""
        folder, name = os.path.split(source)
        is_stores = name.startswith(".") or is_index_file(name) or os.path.isdir(f"{folder}/cur")
        if isinstance(why, Failure) or not (is_stores or os.path.isdir(source)):
            self._on_skip(source, why)

    def _by_labels(self, marks: Marks) -> Place:
        """Takeout puts everything in one file, and says in labels where each message was."""
        for is_there, name, role in (
            (marks.trash, "Trash", Role.TRASH),
            (marks.spam, "Spam", Role.JUNK),
            (marks.draft, "Drafts", Role.IGNORE),
            (marks.sent, "Sent", Role.SENT),
        ):
            if is_there:
                return Place(name, role, False, False)
        special = next(filter(None, map(self._labelled_place, marks.labels)), None)
        return special or (_INBOX if marks.inbox else _ARCHIVED)

    def _place_of_label(self, label: str) -> Place | None:
        if folder_names.plain(label) in ("chat", "chats"):
            return Place(label, Role.IGNORE, False, False)
        role = role_of_label(label, self._chosen)
        return Place(label, role, False, True) if role else None


def _is_takeout(path: str) -> bool:
    """Its name then says nothing, as in "All mail Including Spam and Trash.mbox"."""
    first = next(read_stored([path], lambda *_: None), None) if os.path.isfile(path) else None
    return bool(first and first.marks.mixed)


def _written(source: str) -> float | None:
    """A message with a file of its own arrived when that was written, or before."""
    try:
        return os.stat(source).st_mtime
    except OSError:
        return None
