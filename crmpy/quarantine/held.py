"""The messages in a quarantine: a Maildir, which a mail reader may have tidied."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from crmpy.database.files import remove, write_lock
from crmpy.errors import InputError
from crmpy.history.folding import readable
from crmpy.mail.mime.header import field_value, field_values, header_end
from crmpy.mail.splice import STATUS_HEADER
from crmpy.quarantine.storing import RECIPIENT_FIELD, SENDER_FIELD

# Maildir's flag for "trashed", which here means that someone agreed that it is spam.
CONFIRMED = "T"
_USUAL_HEADER = 32 << 10
# How the envelope's bytes that were not UTF-8 are written.
_ESCAPED_BYTE = re.compile(rb"\\udc([89a-f][0-9a-f])")


class NotHeld(InputError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is not in the quarantine; it may have been released or purged")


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

    @cached_property
    def confirmed(self) -> bool:
        return CONFIRMED in _flags(self.path)

    @cached_property
    def searched(self) -> str:
        texts = (self.sender, self.envelope_sender, *self.recipients, self.subject)
        return " ".join(texts).casefold()

    def read(self, most: int = -1) -> bytes:
        with open(self.path, "rb") as file:
            return file.read(most)


def _flags(path: str) -> str:
    return os.path.basename(path).partition(":2,")[2]


def _addresses(message: bytes, name: bytes) -> list[str]:
    values = (it.removeprefix(b"<").removesuffix(b">") for it in field_values(message, name))
    unescaped = (_ESCAPED_BYTE.sub(lambda it: bytes([int(it[1], 16)]), it) for it in values)
    return [it.decode(errors="surrogateescape") for it in unescaped]


def _describe(name: str, path: str) -> Held:
    with open(path, "rb") as file:
        status, head = os.fstat(file.fileno()), file.read(_USUAL_HEADER)
        if header_end(head) >= len(head):
            head += file.read()
    pr = re.search(rb"-?\d+\.\d+", field_value(head, STATUS_HEADER))
    return Held(
        name,
        path,
        status.st_mtime,
        status.st_size,
        float(pr[0]) if pr else 0.0,
        readable(field_value(head, b"from")),
        readable(field_value(head, b"subject")),
        "".join(_addresses(head, SENDER_FIELD)[:1]),
        tuple(_addresses(head, RECIPIENT_FIELD)),
    )


class Quarantine:
    """Hold `lock()` to change it. It remembers the headers that it has read."""

    def __init__(self, maildir: str) -> None:
        self.maildir = maildir
        self._known: dict[str, Held] = {}

    def lock(self) -> write_lock:
        return write_lock(self.maildir)

    def _files(self) -> Iterator[tuple[str, str]]:
        for folder in f"{self.maildir}/new", f"{self.maildir}/cur":
            for name in os.listdir(folder):
                if not name.startswith("."):
                    yield name.partition(":")[0], f"{folder}/{name}"

    def messages(self) -> list[Held]:
        """Newest first."""
        known = {}
        for name, path in self._files():
            with suppress(FileNotFoundError, IsADirectoryError):
                known[path] = self._known.get(path) or _describe(name, path)
        self._known = known
        return sorted(known.values(), key=lambda it: it.time, reverse=True)

    def find(self, wanted: str) -> Held:
        """The id is only compared, and never made into a path."""
        for name, path in self._files():
            if name == wanted:
                with suppress(FileNotFoundError):
                    return _describe(name, path)
        raise NotHeld(wanted)

    def confirm(self, name: str, spam: bool) -> None:
        """Note whether someone agrees that it is spam. It stays until it is purged."""
        with self.lock():
            held = self.find(name)
            if held.confirmed != spam:
                flags = "".join(sorted(set(_flags(held.path)) ^ {CONFIRMED}))
                os.rename(held.path, f"{self.maildir}/cur/{held.id}:2,{flags}")

    def purge(self, before: float) -> int:
        """Delete the mail that came before this time, and give how much there was."""
        with self.lock():
            old = [path for _, path in self._files() if os.stat(path).st_mtime < before]
            for path in old:
                remove(path)
        return len(old)
