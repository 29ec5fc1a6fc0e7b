"""What the stream is made of, and how a host names its place in it."""

import secrets
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from crmpy.database.lesson import Lesson
from crmpy.database.location import user_name
from crmpy.errors import DatabaseError, InputError

FORMAT = 1
# An entry blocks the server while it is stored, so none is much larger than this.
ENTRY_BYTES = 4 << 20

# Format, and the length of the user's name, which follows.
_ENTRY = struct.Struct("<BH")
# Label, identity, and the length of the message, which follows.
_LESSON = struct.Struct("<B16sI")
_LABELS = (False, True, None)


def new_token() -> int:
    return secrets.randbelow(1 << 62) + 1


class EntryId(NamedTuple):
    """The random token tells apart entries that got one number on either side of a failover."""

    number: int
    token: int

    def __str__(self) -> str:
        return f"{self.number}-{self.token}"

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*map(int, text.split("-")))


class Position(NamedTuple):
    # New whenever a host founds the fleet on an empty server.
    epoch: int
    # New whenever a host replaces the fleet's model with its own.
    edition: int
    entry: EntryId

    def __str__(self) -> str:
        return f"{self.epoch}/{self.edition}/{self.entry}"

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        if not text:
            return None
        epoch, edition, entry = text.split("/")
        return cls(int(epoch), int(edition), EntryId.parse(entry))


def in_entries(lessons: Iterable[Lesson], most_bytes: int) -> Iterator[list[Lesson]]:
    """The lessons in groups that each fill one entry."""
    group, size = [], 0
    for lesson in lessons:
        group.append(lesson)
        size += _LESSON.size + len(lesson.message)
        if size >= min(most_bytes, ENTRY_BYTES):
            yield group
            group, size = [], 0
    if group:
        yield group


def encode(user: str | None, lessons: Iterable[Lesson]) -> bytes:
    name = (user or "").encode()
    parts = [_ENTRY.pack(FORMAT, len(name)), name]
    for lesson in lessons:
        label = _LABELS.index(lesson.spam)
        parts += _LESSON.pack(label, lesson.identity, len(lesson.message)), lesson.message
    return b"".join(parts)


def decode(payload: bytes) -> tuple[str | None, list[Lesson]]:
    try:
        version, size = _ENTRY.unpack_from(payload)
        if version != FORMAT:
            raise DatabaseError(f"the fleet's stream has format {version}: upgrade crmpy here")
        at = _ENTRY.size + size
        user = user_name(payload[_ENTRY.size : at].decode()) if size else None
        lessons = []
        while at < len(payload):
            label, identity, size = _LESSON.unpack_from(payload, at)
            start = at + _LESSON.size
            at = start + size
            lessons.append(Lesson(payload[start:at], _LABELS[label], identity))
        if at == len(payload):
            return user, lessons
    except (struct.error, IndexError, UnicodeDecodeError, InputError):
        pass
    raise broken_stream("one of its entries is damaged")


def broken_stream(cause: str) -> DatabaseError:
    return DatabaseError(
        f"the fleet's stream cannot be followed: {cause}; to start it afresh from the hosts' "
        "own training, give [fleet] a new name on every host"
    )
