"""Finding the folders of mail on disk, as each mail program lays them out."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from crmpy.accounts import folder_names
from crmpy.accounts.folder_names import plain
from crmpy.accounts.maildir import as_special_folder, find_maildirs
from crmpy.accounts.roles import ListedFolder
from crmpy.mail.stores.index_files import is_index_file

MAILDIR, MAILBOXES = "a Maildir", "a folder of mailboxes"
_UUID_TAIL = re.compile(r"(-[0-9A-F]{4}){3}-[0-9A-F]{12}$")
_SUFFIXES = re.compile(r"(\.(mbox|mbx|sbd|imapmbox|gz|bz2|xz|zst))+$", re.I)
_APPLE_BUNDLES = (".mbox", ".imapmbox")
_MESSAGE_FILE = re.compile(r"\d+|.*\.(eml|emlx)", re.I)
# Thunderbird's folders of articles. A second account of a kind has a number.
_NOT_MAIL = re.compile(r"(Feeds|smart mailboxes)(-\d+)?|News")
_GOOD_WORDS = {
    *folder_names.NOT_JUNK,
    *folder_names.INBOX,
    *("archive", "archives", "archived", "archiv", "archivo", "archivio", "arquivo", "archief"),
    *("saved", "kept", "legit", "legitimate"),
}
_VIEW_NAMES = {"starred", "flagged", "important", "virtual", *folder_names.ALL}
_VIEW_ATTRIBUTES = {rb"\all", rb"\flagged", rb"\important"}


class Layout(NamedTuple):
    kind: str
    # By the path that the mailbox reader takes.
    folders: dict[str, ListedFolder]


def find_folders(root: str) -> Layout:
    if not os.path.isdir(root):
        os.stat(root)
        name = _without_suffixes(os.path.basename(root))
        return Layout("an mbox", {root: ListedFolder(name, (name,))})
    top = Path(root)
    if folders := dict(_thunderbird_folders(top)):
        return Layout("a Thunderbird profile", folders)
    if folders := dict(_apple_folders(top)):
        return Layout("an Apple Mail folder", folders)
    folders = find_maildirs(root)
    # A directory that cannot be listed proves nothing.
    if any(os.path.isdir(os.path.join(path, "cur")) for path in folders):
        if root in folders and (own := as_special_folder(str(top))):
            inside = {at: it._replace(path=own.path + it.path) for at, it in folders.items()}
            return Layout("one folder of a Maildir", inside | {root: own})
        return Layout(MAILDIR, folders)
    return Layout(MAILBOXES, folders | dict(_plain_folders(top)))


def says_good(name: str) -> bool:
    """Whether a folder's name says that it holds good mail, as ham-2024 and Archive/Work do."""
    parts = [*name.split("/"), *re.findall(r"[^\W\d_]+", name)]
    return not _GOOD_WORDS.isdisjoint(map(plain, parts))


def is_view(name: str, attributes: Collection[bytes] = ()) -> bool:
    """Whether a folder only shows mail that lies in other folders."""
    is_named_so = not _VIEW_NAMES.isdisjoint(map(plain, re.split("[./]", name)))
    return is_named_so or not _VIEW_ATTRIBUTES.isdisjoint(attributes)


def _without_suffixes(name: str) -> str:
    return _SUFFIXES.sub("", name) or name


def _walk(top: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As os.walk, in order, and not into a Maildir's messages."""
    for folder, subfolders, files in os.walk(top):
        subfolders[:] = sorted(set(subfolders) - {"cur", "new", "tmp"})
        yield Path(folder), subfolders, sorted(files)


def _listed(top: Path, path: Path, parent_suffixes: tuple[str, ...]) -> tuple[str, ListedFolder]:
    """Its name says which account it is in. Only the directories that are folders give a role."""
    outermost = path
    while outermost.parent.name.lower().endswith(parent_suffixes):
        outermost = outermost.parent
    account = outermost.parent
    levels = tuple(map(_without_suffixes, path.relative_to(account).parts))
    prefix = [_UUID_TAIL.sub("", account.name)] if top in account.parents else []
    return str(path), ListedFolder("/".join([*prefix, *levels]), levels)


def _thunderbird_folders(top: Path) -> Iterator[tuple[str, ListedFolder]]:
    """Each is an mbox or a Maildir with no suffix. Its subfolders are in NAME.sbd."""
    for folder, subfolders, files in _walk(top):
        subfolders[:] = [name for name in subfolders if not _NOT_MAIL.fullmatch(name)]
        # Thunderbird makes a summary, NAME.msf, again if it is missing.
        has_summaries = any(name.endswith(".msf") for name in files)
        in_profile = folder.parent.name == "ImapMail" or folder.name == "Local Folders"
        in_profile |= folder.parent.name == "Mail" and (folder.parents[1] / "prefs.js").exists()
        if has_summaries or in_profile or folder.suffix == ".sbd":
            maildirs = [name for name in subfolders if (folder / name / "cur").is_dir()]
            for name in files + maildirs:
                if f"{name}.msf" in files or name in maildirs or _is_mbox(folder / name):
                    yield _listed(top, folder / name, (".sbd",))


def _is_mbox(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return b"From " in file.read(20) and not path.name.startswith("nstmp")
    except OSError:
        return True  # Reading it will name the cause.


def _apple_folders(top: Path) -> Iterator[tuple[str, ListedFolder]]:
    """Each is a directory NAME.mbox, which also holds its subfolders."""
    for folder, subfolders, _ in _walk(top):
        if folder.name.lower().endswith(_APPLE_BUNDLES):
            subfolders[:] = [name for name in subfolders if name.lower().endswith(_APPLE_BUNDLES)]
            yield _listed(top, folder, _APPLE_BUNDLES)


def _plain_folders(top: Path) -> Iterator[tuple[str, ListedFolder]]:
    """MH's numbered files, directories of .eml files, and mboxes as mutt and Takeout keep them."""
    for folder, subfolders, files in _walk(top):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        files = [name for name in files if not (name.startswith(".") or is_index_file(name))]
        if any(map(_MESSAGE_FILE.fullmatch, files)):
            paths = [folder]
        else:
            paths = [folder / name for name in files]
            paths = [path for path in paths if _SUFFIXES.search(path.name) or _is_mbox(path)]
        for path in paths:
            levels = tuple(map(_without_suffixes, path.relative_to(top).parts or (path.name,)))
            yield str(path), ListedFolder("/".join(levels), levels)
