"""What the stream is made of, and how a host names its place in it."""

import secrets
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from crmpy.database.batch import Batch
from crmpy.database.lesson import Lesson
from crmpy.database.location import user_name
from crmpy.errors import DatabaseError, InputError

# Of the fleet's head record and its entries. Format 1's are read until a host upgrades the fleet.
FORMAT = 2
# An entry blocks the server while it is stored, so none is much larger than this.
ENTRY_BYTES = 4 << 20

# Format, and the length of the user's name, which follows.
_ENTRY = struct.Struct("<BH")
# From format 2: the number of contacts, which follow, the teacher, and the batch's three switches.
_BATCH = struct.Struct("<II???")
# Label, identity, and the length of the message. From format 2, the former identity comes between.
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


def encode(user: str | None, batch: Batch) -> bytes:
    name = (user or "").encode()
    switches = batch.relabel, batch.removes_user, batch.erase_history
    parts = [
        _ENTRY.pack(FORMAT, len(name)),
        name,
        _BATCH.pack(len(batch.contacts), batch.teacher, *switches),
        struct.pack(f"<{len(batch.contacts)}q", *batch.contacts),
    ]
    for lesson in batch.lessons:
        label, former = _LABELS.index(lesson.spam), lesson.former_identity or lesson.identity
        parts += _LESSON.pack(label, lesson.identity, len(lesson.message)), former, lesson.message
    return b"".join(parts)


def decode(payload: bytes) -> tuple[str | None, Batch]:
    try:
        version, size = _ENTRY.unpack_from(payload)
        if not 1 <= version <= FORMAT:
            raise DatabaseError(f"the fleet's stream has format {version}: upgrade crmpy here")
        at = _ENTRY.size + size
        user = user_name(payload[_ENTRY.size : at].decode()) if size else None
        lessons: list[Lesson] = []
        batch = Batch(lessons)
        if version > 1:
            count, batch.teacher, *switches = _BATCH.unpack_from(payload, at)
            batch.relabel, batch.removes_user, batch.erase_history = switches
            batch.contacts = struct.unpack_from(f"<{count}q", payload, at + _BATCH.size)
            at += _BATCH.size + 8 * count
        while at < len(payload):
            label, identity, size = _LESSON.unpack_from(payload, at)
            start = at + _LESSON.size + len(identity) * (version > 1)
            former, at = payload[at + _LESSON.size : start], start + size
            lessons.append(Lesson(payload[start:at], _LABELS[label], identity))
            lessons[-1].former_identity = former if former and former != identity else None
        if at == len(payload):
            return user, batch
    except (struct.error, IndexError, UnicodeDecodeError, InputError):
        pass
    raise broken_stream("one of its entries is damaged")


def broken_stream(cause: str) -> DatabaseError:
    return DatabaseError(
        f"the fleet's stream cannot be followed: {cause}; to start it afresh from the hosts' "
        "own training, give [fleet] a new name on every host"
    )
