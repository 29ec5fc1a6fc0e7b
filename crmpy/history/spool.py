"""history/spool: lines that wait to be moved into the store.

A line is fields between tabs: the format, the kind, what the kind has, and a dot, without which
the line was cut short. Writers share a lock that only the reader takes for itself, once it has
renamed the file; a writer that meets it starts the next spool instead of waiting.
"""

from __future__ import annotations

import fcntl
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

FOLDER = "history"
SPOOL = "spool"
FORMAT = b"2"
END = b"."
VERDICT, TRAINING, OUTCOME = b"verdict", b"training", b"outcome"
# Past this, lines are dropped: it is reached only if the spool cannot be ingested.
LARGEST = 64 << 20
_TAKEN = "folding-"
_TRIES = 3


def line(*fields: bytes) -> bytes:
    """It starts with its line feed, which also ends a line that a full disk cut short."""
    joined = b"\t".join(fields)
    if joined.count(b"\t") >= len(fields):
        joined = b"\t".join([it.replace(b"\t", b" ") for it in fields])
    return b"\n%b\t%b\t%b" % (FORMAT, joined.replace(b"\n", b" "), END)


def open_to_append(path: str) -> int:
    """A new file is as private as its folder and has its owner, even if root makes it."""
    try:
        return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW)
    except FileNotFoundError:
        folder = os.stat(os.path.dirname(path))
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW | os.O_CREAT, 0o600)
    try:
        os.fchmod(descriptor, 0o600 | folder.st_mode & 0o060)
        os.fchown(descriptor, folder.st_uid, folder.st_gid)
    except PermissionError:
        pass
    return descriptor


def append(folder: str, lines: bytes) -> int:
    """Add the lines if there is room, and give the size that the spool had."""
    for _ in range(_TRIES):
        descriptor = open_to_append(f"{folder}/{SPOOL}")
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            status = os.fstat(descriptor)
            if status.st_nlink:
                if status.st_size < LARGEST:
                    os.write(descriptor, lines)
                return status.st_size
        except BlockingIOError:
            pass
        finally:
            os.close(descriptor)
    return 0


def take(folder: str) -> Iterator[tuple[str, bytes]]:
    """Each waiting file's name and content, oldest first. Asking for the next removes the last.

    Hold the folder's write lock.
    """
    for name in sorted(it for it in os.listdir(folder) if it.startswith(_TAKEN)):
        yield from _take_file(folder, name)
    if os.path.exists(f"{folder}/{SPOOL}"):
        name = f"{_TAKEN}{time.time_ns()}"
        os.rename(f"{folder}/{SPOOL}", f"{folder}/{name}")
        yield from _take_file(folder, name)


def _take_file(folder: str, name: str) -> Iterator[tuple[str, bytes]]:
    with open(f"{folder}/{name}", "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield name, file.read()
        os.unlink(file.name)
