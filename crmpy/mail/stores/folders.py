"""The files that hold the mail of the paths that a user named."""

import os
from collections.abc import Iterable, Iterator
from stat import S_ISDIR, S_ISREG

from crmpy.mail.stores.directories import MAILDIR_PARTS, directory_at
from crmpy.mail.stores.skips import OnSkip, failure

STANDARD_INPUT = "-"
_DBOX_PART = "dbox-Mails"
_UUID_LENGTH = 36


class Named(str):
    """A file that the user named, where a plain `str` is one that was found in a folder."""

    # It is no pipe or device, so it can be read twice.
    regular = False
    # It is the only path that was named.
    alone = False


def list_files(paths: Iterable[str | os.PathLike[str]], on_skip: OnSkip) -> Iterator[str]:
    """With no paths, standard input. A missing path raises before anything is given."""
    directory_at.cache_clear()
    named = [Named(os.fspath(path)) for path in paths] or [Named(STANDARD_INPUT)]
    for path, mode in [(path, _mode(path)) for path in named]:
        if S_ISDIR(mode):
            yield from _folder_files(path, on_skip)
        else:
            path.regular, path.alone = S_ISREG(mode), len(named) == 1
            yield path


def _mode(path: str) -> int:
    try:
        return 0 if path == STANDARD_INPUT else os.stat(path).st_mode
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not os.path.islink(path):
            raise
        return 0  # Reading it will say why.


def regular_size(path: str) -> int:
    """The size of one of `list_files`, or 0 for a pipe or a file that cannot be reached."""
    try:
        return 0 if isinstance(path, Named) and not path.regular else os.stat(path).st_size
    except OSError:
        return 0


def _entries(folder: str, on_skip: OnSkip) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError as error:
        on_skip(folder, failure(error))
        return []


def _folder_files(folder: str, on_skip: OnSkip) -> Iterator[str]:
    prefix = os.path.join(folder, "")
    parts = [part for part in (*MAILDIR_PARTS, _DBOX_PART) if os.path.isdir(prefix + part)]
    is_apples = prefix.endswith((".mbox/", ".imapmbox/"))
    is_protons = bool(directory_at(folder.rstrip("/") or "/").proton)
    files, bundles = [], []
    for entry in _entries(folder, on_skip):
        name = entry.name
        if parts:
            if name not in (*parts, "tmp"):
                on_skip(entry.path, "not in the Maildir's cur/ or new/")
        elif name[0] == ".":
            on_skip(entry.path, "hidden")
        elif _is_file(entry):
            if not (is_protons and name.endswith(".json")):
                files.append(entry.path)
        elif is_apples and (
            name == "Messages" or (len(name), name.count("-")) == (_UUID_LENGTH, 4)
        ):
            bundles.append(entry.path)
        else:
            # A subfolder may well be the Junk folder inside a folder of good mail.
            on_skip(entry.path, "a subfolder: name it" if entry.is_dir() else "not a file")
    yield from sorted(files)
    for bundle in sorted(bundles):
        yield from _emlx_files(bundle, on_skip)
    for part in parts:
        yield from _folder_files(prefix + part, on_skip)


def _is_file(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file() or (entry.is_symlink() and not os.path.exists(entry.path))
    except OSError:
        return True  # As with a broken link, reading it will say why.


def _emlx_files(folder: str, on_skip: OnSkip) -> Iterator[str]:
    """Apple Mail spreads a mailbox over UUID/Data/9/1/Messages and the like."""
    for entry in sorted(_entries(folder, on_skip), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False):
            if entry.name != "Attachments":
                yield from _emlx_files(entry.path, on_skip)
        elif entry.name.endswith(".emlx"):
            yield entry.path
