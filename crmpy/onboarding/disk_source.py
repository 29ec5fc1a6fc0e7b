"""Mail on disk as a source: a Maildir, an mbox, an export, or a mail reader's folders."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from crmpy.accounts import folder_names
from crmpy.accounts.fingerprint import recognise
from crmpy.accounts.layouts import MAILBOXES, MAILDIR, find_folders, is_view, says_good
from crmpy.accounts.roles import (
    CHOSEN_RANK,
    Chosen,
    ListedFolder,
    Role,
    assign_roles,
    is_inbox_name,
    role_of_label,
)
from crmpy.errors import InputError
from crmpy.mail.stores.directories import directory_at
from crmpy.mail.stores.index_files import is_index_file
from crmpy.mail.stores.mailboxes import read_stored
from crmpy.mail.stores.marks import Marks
from crmpy.mail.stores.skips import OnSkip, Unusable
from crmpy.onboarding.source import FoundMessage, Placement, SourceFolder

_INBOX = SourceFolder("Inbox", Role.GOOD, is_inbox=True)
_ARCHIVED = SourceFolder("Archived", Role.GOOD)


class DiskSource:
    def __init__(self, path: str, chosen: Chosen, is_alone: bool, on_skip: OnSkip) -> None:
        """Unless it `is_alone`, a folder that the user named may be another source's."""
        self.account = self.name = os.path.abspath(os.path.expanduser(path))
        if "@" in path and "/" not in path and not os.path.lexists(self.name):
            raise InputError(f"{path}: no such file; for an account, write imaps://{path}@HOST")
        self.kind, found = find_folders(self.name)
        if not found:
            raise InputError(f"{self.name}: there is no folder of mail here")
        self.can_be_watched = self.kind == MAILDIR
        self.inner_accounts = _inner_accounts(self.name, found) if self.can_be_watched else []
        self._chosen = chosen
        self._on_skip = on_skip
        self._labelled_folder = cache(self._folder_of_label)
        exports = {where: kind for where in found if (kind := _kind_of_export(where))}
        # In an export, what the user names may be a label.
        must_exist = os.path.isdir(self.name) and not exports
        must_exist &= is_alone or self.kind != MAILBOXES
        roles = assign_roles(found.values(), chosen, must_exist)
        self.kind = next(iter(exports.values()), self.kind)
        self._paths = {_ARCHIVED: list(exports)} if exports else {}
        folders = {
            where: SourceFolder(it.name, role, is_inbox_name(it.path[-1]), rank == CHOSEN_RANK)
            for (where, it), (role, rank) in zip(found.items(), roles, strict=True)
            if where not in exports
        }
        # Only in a whole account is spam kept apart from the ordinary folders.
        is_account = any(it.is_inbox or it.role == Role.JUNK for it in folders.values())
        for where, folder in folders.items():
            self._paths.setdefault(_as_read(folder, is_account), []).append(where)
        self.shows_copies = any(folder.role == Role.ALL for folder in self._paths)

    def close(self) -> None:
        """There is no connection."""

    def folders(self) -> list[SourceFolder]:
        return list(self._paths)

    def read(
        self, folder: SourceFolder, wanted: Callable[[Placement], bool]
    ) -> Iterator[FoundMessage]:
        for stored in read_stored(self._paths[folder], self._skipped):
            marks = stored.marks
            placement = Placement(
                self._by_labels(marks) if marks.mixed else folder,
                str(stored.source),
                marks,
                marks.date or _time_written(stored.source),
                recognise(stored.message)[0] if self.shows_copies else b"",
            )
            if wanted(placement):
                yield FoundMessage(placement, stored.message, stored.v1_bytes)

    def _skipped(self, source: str, why: str) -> None:
        """A subfolder is read in its own turn, and a store's own files are no loss."""
        folder, name = os.path.split(source)
        is_stores = name.startswith(".") or is_index_file(name) or os.path.isdir(f"{folder}/cur")
        if isinstance(why, Unusable) or not (is_stores or os.path.isdir(source)):
            self._on_skip(source, why)

    def _by_labels(self, marks: Marks) -> SourceFolder:
        """An export puts everything together, and says in labels where each message was."""
        for is_there, name, role in (
            (marks.trash, "Trash", Role.TRASH),
            (marks.spam, "Spam", Role.JUNK),
            (marks.draft, "Drafts", Role.IGNORE),
            (marks.sent, "Sent", Role.SENT),
        ):
            if is_there:
                return SourceFolder(name, role)
        special = next(filter(None, map(self._labelled_folder, marks.labels)), None)
        return special or (_INBOX if marks.inbox else _ARCHIVED)

    def _folder_of_label(self, label: str) -> SourceFolder | None:
        if folder_names.plain(label) in ("chat", "chats"):
            return SourceFolder(label, Role.IGNORE)
        role = role_of_label(label, self._chosen)
        return SourceFolder(label, role, is_chosen=True) if role else None


def _inner_accounts(root: str, folders: Mapping[str, ListedFolder]) -> list[str]:
    """The folders in `root` that each have an inbox, as work/INBOX, if it has none itself."""
    inboxes = (where for where, it in folders.items() if it.path[-1].upper() == "INBOX")
    parents = [os.path.dirname(os.path.relpath(where, root)) for where in inboxes]
    return [] if "" in parents else sorted(set(parents))


def _as_read(folder: SourceFolder, is_in_account: bool) -> SourceFolder:
    """A folder with no sign of what it holds may well hold spam, so it is not taken for good."""
    has_sign = is_in_account or folder.is_chosen or says_good(folder.name)
    if folder.role in (Role.GOOD, Role.ALL) and not has_sign:
        return folder._replace(role=Role.IGNORE, is_unknown=True)
    return folder._replace(is_view=is_view(folder.name))


def _kind_of_export(path: str) -> str | None:
    """An export's name says nothing, as in "All mail Including Spam and Trash.mbox"."""
    if os.path.isdir(path):
        return "a Proton Mail export" if directory_at(path).proton else None
    # A pipe can be read only once.
    first = next(read_stored([path], lambda *_: None), None) if os.path.isfile(path) else None
    return "a Google Takeout export" if first and first.marks.mixed else None


def _time_written(source: str) -> float | None:
    """A message with a file of its own arrived when that was written, or before."""
    try:
        return os.stat(source).st_mtime
    except OSError:
        return None
