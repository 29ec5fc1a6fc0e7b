"""A tree of Maildirs: Maildir++ (.Junk) as servers keep it, or plain folders as mbsync does."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence

from crmpy.errors import InputError
from crmpy.gateways.watch.account import Entry, Folder
from crmpy.gateways.watch.roles import Listed, Role, assign_roles

# Mail only ever goes from new to cur, so in this order a listing cannot miss it on the way.
_PARTS = (b"new", b"cur")
_HEAD_BYTES = 1 << 16
# A directory changed this lately may change again without its time showing it.
_CLOCK_STEP_NS = 2_000_000_000
# Where file names cannot hold a colon, programs write ; or ! in its place.
_FLAGS = re.compile(rb"[:;!]2,([A-Za-z]*)$")
# What Dovecot's plugins write: gzip, bzip2, xz, zstd, lz4 and mail-crypt.
_COMPRESSED = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"(\xb5/\xfd", b"Dovecot-LZ4", b"CRYPTED\x03")


class Maildir:
    def __init__(self, root: str, chosen: Mapping[Role, Sequence[str]]) -> None:
        self.name = os.path.realpath(os.path.expanduser(root))
        os.listdir(self.name)  # A wrong path is not worth waiting for.
        self._chosen = chosen
        self._paths: dict[str, bytes] = {}

    def folders(self) -> list[Folder]:
        found = dict(self._walk())
        if not found:
            raise InputError(f"{self.name}: not a Maildir: no folder here has cur/ and new/")
        self._paths = {listed.name: path for path, listed in found.items()}
        roles = assign_roles(found.values(), self._chosen)
        return [
            Folder(listed.name, *role, *_generation_and_stamp(path))
            for (path, listed), role in zip(found.items(), roles, strict=True)
        ]

    def _walk(self) -> Iterator[tuple[bytes, Listed]]:
        for path, subfolders, _ in os.walk(self.name):
            if {"cur", "new"} <= set(subfolders):
                subfolders[:] = set(subfolders) - {"cur", "new", "tmp"}
                # Not by the locale, which cron does not set.
                relative = os.fsencode(os.path.relpath(path, self.name))
                name = _from_modified_utf7(relative.decode(errors="surrogateescape"))
                name = "INBOX" if name == "." else name
                levels = tuple(filter(None, re.split("[./]", name))) or (name,)
                yield os.fsencode(path), Listed(name, levels)
            subfolders.sort()

    def entries(self, folder: Folder) -> Iterator[Entry]:
        for part in _PARTS:
            with os.scandir(os.path.join(self._paths[folder.name], part)) as files:
                for file in files:
                    key, flags = _split_name(file.name)
                    if not key.startswith(b".") and b"T" not in flags and file.is_file():
                        yield Entry(key, part + b"/" + file.name)

    def heads(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        return self._read(folder, locators, _HEAD_BYTES)

    def messages(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        return self._read(folder, locators, -1)

    def _read(
        self, folder: Folder, locators: Sequence[bytes], size: int
    ) -> Iterator[tuple[bytes, bytes]]:
        prefix = self._paths[folder.name] + b"/"
        for locator in locators:
            try:
                with open(prefix + locator, "rb", buffering=0) as file:
                    data = file.read(size)
            except FileNotFoundError:
                continue
            if data.startswith(_COMPRESSED):
                raise InputError(
                    f"{os.fsdecode(prefix + locator)}: the server stores mail compressed or "
                    "encrypted; watch this account over IMAP"
                )
            yield locator, data

    def move_unread(self, folder: Folder, locators: Sequence[bytes], target: Folder) -> int:
        moved = 0
        for locator in locators:
            destination = os.path.join(self._paths[target.name], locator)
            if b"S" in _split_name(locator)[1] or os.path.lexists(destination):
                continue
            try:
                os.rename(os.path.join(self._paths[folder.name], locator), destination)
            except FileNotFoundError:
                continue
            moved += 1
        return moved

    def wait(self, seconds: float) -> None:
        time.sleep(seconds)

    def close(self) -> None:
        """There is no connection."""


def _generation_and_stamp(path: bytes) -> tuple[int, str | None]:
    new, cur = (os.stat(os.path.join(path, part)) for part in _PARTS)
    steady = time.time_ns() - max(new.st_ctime_ns, cur.st_ctime_ns) > _CLOCK_STEP_NS
    return cur.st_ino, f"{new.st_ctime_ns} {cur.st_ctime_ns}" if steady else None


def _split_name(name: bytes) -> tuple[bytes, bytes]:
    """The unique part of a file's name, and its flags."""
    found = _FLAGS.search(name)
    return (name[: found.start()], found[1]) if found else (name, b"")


def _from_modified_utf7(name: str) -> str:
    """Servers spell folders on disk as IMAP does (RFC 3501, 5.1.3)."""

    def decode(run: re.Match[str]) -> str:
        utf7 = f"+{run[1].replace(',', '/')}-".encode()
        return (utf7.decode("utf-7", "ignore") or run[0]) if run[1] else "&"

    return re.sub("&([A-Za-z0-9+,]*)-", decode, name)
