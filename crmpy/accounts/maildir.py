"""A tree of Maildirs: Maildir++ (.Junk) as servers keep it, or plain folders as mbsync does."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from copy import copy

from crmpy.accounts.account import Folder, MessageRef, Refused, Transfer, from_modified_utf7
from crmpy.accounts.maildir_files import (
    is_synced_by_mbsync,
    name_after_move,
    split_name,
)
from crmpy.accounts.roles import Chosen, ListedFolder, Role, assign_roles
from crmpy.errors import InputError, SettingsError
from crmpy.mail.stores.compression import is_packed, unpacked
from crmpy.mail.stores.directories import Directory
from crmpy.mail.stores.marks import Marks
from crmpy.mail.stores.plain import has_mail_header

# Mail only ever goes from new to cur, so in this order a listing cannot miss it on the way.
_PARTS = (b"new", b"cur")
_NOT_GOOD = (Role.JUNK, Role.TRASH, Role.UNSURE, Role.SENT)
_HEAD_BYTES = 1 << 16
# A directory changed this lately may change again without its time showing it.
_CLOCK_STEP_NS = 2_000_000_000


def find_maildirs(root: str) -> dict[str, ListedFolder]:
    """Each folder by its path. A directory that cannot be listed may be one, and is included."""
    paths: list[str] = []

    def note_unlisted(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            paths.append(error.filename)

    for path, subfolders, _ in os.walk(root, onerror=note_unlisted):
        if {"cur", "new"} <= set(subfolders):
            subfolders[:] = set(subfolders) - {"cur", "new", "tmp"}
            paths.append(path)
        subfolders.sort()
    return {path: _listed(os.path.relpath(path, root)) for path in paths}


def _listed(relative: str) -> ListedFolder:
    # Not by the locale, which cron does not set.
    name = from_modified_utf7(os.fsencode(relative).decode(errors="surrogateescape"))
    name = "INBOX" if name == "." else name
    return ListedFolder(name, tuple(filter(None, re.split("[./]", name))) or (name,))


def as_special_folder(path: str) -> ListedFolder | None:
    """The folder at `path`, if its own name says that it is no inbox, as ~/Maildir/.Junk's does."""
    name = os.path.basename(path)
    own = ListedFolder(name, tuple(filter(None, name.split("."))) or (name,))
    return own if assign_roles([own], {})[0][0] in _NOT_GOOD else None


def _is_in_an_account(path: str) -> bool:
    """False for the whole Maildir of a user who happens to be called spam or bin."""
    above = os.path.dirname(path)
    return any(os.path.isdir(os.path.join(above, it, "cur")) for it in ("", "INBOX", "Inbox"))


class Maildir:
    def __init__(self, root: str, chosen: Chosen) -> None:
        self.name = self.recipient = root
        os.listdir(self.name)  # A wrong path is not worth waiting for.
        # It would pass for an inbox, and what is read there would be learned as good mail.
        if as_special_folder(root) and _is_in_an_account(root):
            whole = os.path.dirname(root)
            raise SettingsError(f"{root} is one folder of an account: name {whole} instead")
        self.skipped: dict[str, str] = {}
        self._chosen = chosen
        self._paths: dict[str, bytes] = {}

    def folders(self) -> list[Folder]:
        if not (found := find_maildirs(self.name)):
            raise InputError(f"{self.name}: not a Maildir: no folder here has cur/ and new/")
        self._paths = {listed.name: os.fsencode(path) for path, listed in found.items()}
        roles = assign_roles(found.values(), self._chosen)
        return [
            self.status(Folder(listed.name, *role, None, None))
            for listed, role in zip(found.values(), roles, strict=True)
        ]

    def status(self, folder: Folder) -> Folder:
        try:
            new, cur = (os.stat(os.path.join(self._paths[folder.name], part)) for part in _PARTS)
        except OSError as error:
            self.skipped[folder.name] = str(error.strerror)
            return folder._replace(generation=None, stamp=None)
        steady = time.time_ns() - max(new.st_ctime_ns, cur.st_ctime_ns) > _CLOCK_STEP_NS
        stamp = f"{new.st_ctime_ns} {cur.st_ctime_ns}" if steady else None
        return folder._replace(generation=cur.st_ino, stamp=stamp)

    def listing(self, folder: Folder) -> Iterator[MessageRef]:
        try:
            for part in _PARTS:
                with os.scandir(os.path.join(self._paths[folder.name], part)) as files:
                    for file in files:
                        key, flags = split_name(file.name)
                        if not key.startswith(b".") and b"T" not in flags and _may_be_file(file):
                            yield MessageRef(key, part + b"/" + file.name)
        except OSError as error:
            raise Refused(error.strerror) from None

    def unread_since(self, folder: Folder, start: float) -> Iterator[MessageRef]:
        return (it for it in self.listing(folder) if b"S" not in split_name(it.locator)[1])

    def marks(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, Marks]]:
        path = self._paths[folder.name]
        directories = {part: Directory(os.fsdecode(os.path.join(path, part))) for part in _PARTS}
        for locator in locators:
            part, name = os.path.split(locator)
            marks = copy(directories[part].marks(os.fsdecode(name)))
            try:
                marks.date = int(os.stat(os.path.join(path, locator)).st_mtime)
            except OSError:
                continue
            yield locator, marks

    def heads(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        return self._read(folder, locators, _HEAD_BYTES)

    def messages(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        return self._read(folder, locators, None)

    def _read(
        self, folder: Folder, locators: Sequence[bytes], most: int | None
    ) -> Iterator[tuple[bytes, bytes]]:
        prefix = self._paths[folder.name] + b"/"
        for locator in locators:
            path = os.fsdecode(prefix + locator)
            try:
                yield locator, _read_file(path, most)
            except FileNotFoundError:
                continue
            except OSError as error:
                self.skipped[path] = str(error.strerror)
            except InputError as error:
                self.skipped[path] = str(error)
                yield locator, b""

    def move_unread(self, folder: Folder, mail: Sequence[Transfer], target: Folder) -> list[bytes]:
        source, destination = self._paths[folder.name], self._paths[target.name]
        if is_synced_by_mbsync(source) and not is_synced_by_mbsync(destination):
            raise Refused("mbsync does not sync it, and would delete that mail from the server")
        moved = []
        # A rename is all or nothing, so it never leaves a copy.
        for locator, _, old_locator in mail:
            part, name = os.path.split(locator)
            if b"S" in split_name(name)[1]:
                continue
            try:
                name = name_after_move(name, source, destination, old_locator or b"")
                os.rename(os.path.join(source, locator), os.path.join(destination, part, name))
            except FileNotFoundError:
                continue
            except OSError as error:
                raise Refused(error.strerror) from None
            moved.append(locator)
        return moved

    def create_folder(self, name: str) -> None:
        """Mail filed in a folder that mbsync was never told of would vanish from the server."""
        raise SettingsError(
            f"{self.name}: there is no {name} folder: make one in your mail reader, "
            f"or name another with --{name.lower()}"
        )

    def wait(self, seconds: float) -> None:
        time.sleep(seconds)

    def close(self) -> None:
        """There is no connection."""


def _may_be_file(entry: os.DirEntry[bytes]) -> bool:
    try:
        return entry.is_file()
    except OSError:
        return True  # Reading it will name the cause.


def _read_file(path: str, most: int | None) -> bytes:
    with open(path, "rb", buffering=0) as file:
        data = file.read(most or -1)
        # bzip2 gives nothing until it has a whole block.
        data = unpacked(data + file.read(), most) if is_packed(data) else data
    if not has_mail_header(data):
        raise InputError("not mail")
    return data
