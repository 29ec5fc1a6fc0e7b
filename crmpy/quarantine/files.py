"""Reading the quarantine's Maildir, which a mail reader may have tidied."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from crmpy.errors import InputError
from crmpy.history.text import readable
from crmpy.mail.mime.header import field_value, header_end
from crmpy.mail.splice import STATUS_HEADER
from crmpy.quarantine.storing import envelope_of

# Maildir's flag for "trashed", which here means that the admin agreed that it is spam.
CONFIRMED = "T"
SUBFOLDERS = ("new", "cur")
# As stored, confirmed, or seen with a mail reader. Any other takes a scan of the whole Maildir.
_USUAL_PATHS = ("new/{}", "cur/{}:2,T", "cur/{}:2,", "cur/{}:2,S", "cur/{}:2,ST")
_USUAL_HEADER = 32 << 10
_PR = re.compile(rb"-?\d{1,9}\.\d+")


class NotHeld(InputError):
    def __init__(self, held_id: str, why: str = "") -> None:
        why = why or "is not in the quarantine; it may have been released or purged"
        super().__init__(f"{held_id} {why}")


@dataclass(frozen=True)
class Held:
    """A held message. Its texts come from mail: escape them before showing them."""

    id: str
    path: str
    time: float
    size: int
    pr: float
    sender: str
    subject: str
    envelope_sender: str
    recipients: tuple[str, ...]
    # Someone agreed that it is spam.
    confirmed: bool

    def read(self, most: int = -1) -> bytes:
        with open(self.path, "rb") as file:
            return file.read(most)


def id_of(path: str) -> str:
    return os.path.basename(path).partition(":")[0]


def flags_of(path: str) -> str:
    return os.path.basename(path).partition(":2,")[2]


def scan(maildir: str) -> Iterator[tuple[str, int]]:
    """Each file's path within the Maildir, and its inode."""
    for subfolder in SUBFOLDERS:
        with os.scandir(f"{maildir}/{subfolder}") as entries:
            for entry in entries:
                if not entry.name.startswith(".") and entry.is_file():
                    yield f"{subfolder}/{entry.name}", entry.inode()


def path_of(maildir: str, held_id: str) -> str:
    if held_id[:1] in ("", ".") or "/" in held_id or ":" in held_id:
        raise NotHeld(held_id)
    for usual in _USUAL_PATHS:
        if os.path.isfile(path := f"{maildir}/{usual.format(held_id)}"):
            return path
    for name, _ in scan(maildir):
        if id_of(name) == held_id:
            return f"{maildir}/{name}"
    raise NotHeld(held_id)


def read_held(path: str) -> tuple[Held, bytes]:
    """What the file's header says, and the start of the file, with all of that header."""
    try:
        with open(path, "rb", buffering=0) as file:
            status, start = os.fstat(file.fileno()), file.read(_USUAL_HEADER)
            if header_end(start) >= len(start):
                start += file.readall()
    except FileNotFoundError:
        raise NotHeld(id_of(path)) from None
    pr = _PR.search(field_value(start, STATUS_HEADER)[:100])
    held = Held(
        id_of(path),
        path,
        status.st_mtime,
        status.st_size,
        float(pr[0]) if pr else 0.0,
        readable(field_value(start, b"from")),
        readable(field_value(start, b"subject")),
        *envelope_of(start),
        CONFIRMED in flags_of(path),
    )
    return held, start
