"""What each folder is for, from the user's word, the server's marks or its name."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from crmpy.accounts import folder_names
from crmpy.accounts.folder_names import plain
from crmpy.errors import SettingsError


class Role(StrEnum):
    GOOD = "good"
    JUNK = "junk"
    UNSURE = "unsure"
    TRASH = "trash"
    SENT = "sent"
    # Gmail's All Mail: it shows the other folders' mail, and is the only home of archived mail.
    ALL = "all"
    IGNORE = "ignore"


# The folders that the user named for each role.
Chosen = Mapping[Role, Sequence[str]]
# The rank of such a folder.
CHOSEN_RANK = 0
# That of a folder in another account within the tree, as work/Junk is beside work/INBOX.
OTHER_ACCOUNT_RANK = 1000


class ListedFolder(NamedTuple):
    name: str
    path: tuple[str, ...]
    # IMAP's mailbox attributes, in lower case.
    marks: Collection[bytes] = ()


# RFC 6154 and RFC 8457. The last three show mail that really lies in other folders.
_MARKS = {
    rb"\junk": Role.JUNK,
    rb"\trash": Role.TRASH,
    rb"\sent": Role.SENT,
    rb"\all": Role.ALL,
    rb"\drafts": Role.IGNORE,
    rb"\flagged": Role.IGNORE,
    rb"\important": Role.IGNORE,
    rb"\snoozed": Role.IGNORE,
}
_USUAL_NAMES = {
    **dict.fromkeys(folder_names.JUNK, Role.JUNK),
    **dict.fromkeys(folder_names.UNSURE, Role.UNSURE),
    **dict.fromkeys(folder_names.TRASH, Role.TRASH),
    **dict.fromkeys(folder_names.SENT, Role.SENT),
    **dict.fromkeys(folder_names.ALL, Role.ALL),
    **dict.fromkeys(folder_names.IGNORED | folder_names.BULK, Role.IGNORE),
}
_BULK_AS_JUNK = dict.fromkeys(folder_names.BULK, Role.JUNK)
# Folders that only hold the real top level.
_ROOTS = ("inbox", "gmail", "googlemail")
# A server may list a name of thousands of levels, and each parent costs as much as its name.
_DEEPEST_SPECIAL = 32
# As in Junk/False positives and Spam/learn-ham.
_HINT_OF_GOOD_MAIL = re.compile("ham|good|^no[nt]|false|white|allow|safe|keep|legit|kein")


def _typed(name: str) -> str:
    """A folder's name, however its levels are separated."""
    normal = unicodedata.normalize("NFC", name[: folder_names.LONGEST]).casefold()
    return normal.replace("/", ".").strip(".").removeprefix("inbox.")


def is_inbox_name(name: str) -> bool:
    return plain(name) in folder_names.INBOX


def role_of_label(label: str, chosen: Chosen) -> Role | None:
    """That of a Gmail label that the user named, or that holds unwanted mail."""
    for role, names in chosen.items():
        if _typed(label) in map(_typed, names):
            return role
    usual = _USUAL_NAMES.get(plain(label.removeprefix("[Imap]/")))
    if usual in (Role.JUNK, Role.TRASH, Role.UNSURE):
        return usual
    return Role.IGNORE if _may_hold_spam(label) else None


def assign_roles(
    folders: Collection[ListedFolder], chosen: Chosen, must_exist: bool = True
) -> list[tuple[Role, int]]:
    """Each folder's role and rank. A subfolder has the role of its nearest special parent."""
    if must_exist:
        _check_present(folders, chosen)
    named = {_typed(name): role for role, names in chosen.items() for name in names}
    # In a mail reader's profile, a folder's name also says which account it is in.
    named |= {
        _typed(".".join(f.path)): named[_typed(f.name)] for f in folders if _typed(f.name) in named
    }
    marked = {f.path: _MARKS[mark] for f in folders for mark in f.marks if mark in _MARKS}
    # A tree may hold several accounts, each in a folder with an inbox of its own.
    accounts = {plain(f.path[0]) for f in folders if list(map(plain, f.path[1:])) == ["inbox"]}
    accounts = accounts.difference(_USUAL_NAMES, _ROOTS)
    roots = accounts.union(_ROOTS)
    roles = [_role(f.path, named, marked, roots, _USUAL_NAMES) for f in folders]
    if Role.JUNK not in roles:
        usual = _USUAL_NAMES | _BULK_AS_JUNK
        roles = [_role(f.path, named, marked, roots, usual) for f in folders]

    def rank(path: tuple[str, ...]) -> int:
        if _typed(".".join(path)) in named:
            return CHOSEN_RANK
        if path in marked:
            return 1
        return OTHER_ACCOUNT_RANK if plain(path[0]) in accounts else 1 + len(path)

    return [(role, rank(folder.path)) for role, folder in zip(roles, folders, strict=True)]


def _check_present(folders: Collection[ListedFolder], chosen: Chosen) -> None:
    """A misspelt Junk or Trash would leave the real one counted as good mail."""
    present = {_typed(name) for it in folders for name in (it.name, ".".join(it.path))}
    for role, names in chosen.items():
        for name in names:
            if _typed(name) not in present and role != Role.IGNORE:
                known = ", ".join(sorted(folder.name for folder in folders))
                raise SettingsError(f"there is no {role} folder {name!r}; the folders are {known}")


def _role(
    path: tuple[str, ...],
    named: Mapping[str, Role],
    marked: Mapping[tuple[str, ...], Role],
    roots: Collection[str],
    usual_names: Mapping[str, Role],
) -> Role:
    parents = [path[:depth] for depth in range(min(len(path), _DEEPEST_SPECIAL), 0, -1)]
    top = 1 if len(path) > 1 and plain(path[0]) in roots else 0
    for parent in parents:
        if len(parent) > top and (role := named.get(_typed(".".join(parent)))):
            return role
    # Only at the very top: Work/Contacts and INBOX/Notes are the user's own.
    if plain(path[0 if plain(path[0]) == "inbox" else top]) in folder_names.NOT_MAIL:
        return Role.IGNORE
    usual = [usual_names.get(plain(level)) for level in path[top:]]
    role = next((marked[parent] for parent in parents if parent in marked), usual[0])
    if role == Role.JUNK and path not in marked and len(usual) > 1:
        if plain(path[-1]) in folder_names.NOT_JUNK:
            return Role.GOOD
        hinted = any(_HINT_OF_GOOD_MAIL.search(plain(level)) for level in path[top + 1 :])
        return usual[-1] or (Role.IGNORE if hinted else Role.JUNK)
    # Lists/spam may hold spam, or good mail about spam.
    return role or (
        Role.IGNORE if any(usual) or any(map(_may_hold_spam, path[top:])) else Role.GOOD
    )


def _may_hold_spam(name: str) -> bool:
    """As "Old spam" and "Trash-2019" may."""
    words = set(map(plain, re.findall(r"[^\W\d_]+", name)))
    hinted = words & folder_names.JUNK or words & folder_names.TRASH
    return bool(hinted) and plain(name) not in folder_names.NOT_JUNK
