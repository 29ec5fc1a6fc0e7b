"""What the stream is made of, and how a host names its place in it."""

import secrets
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from crmpy.batches import batches
from crmpy.database.batch import Batch
from crmpy.database.lesson import Lesson
from crmpy.database.location import user_name
from crmpy.errors import DatabaseError, InputError
from crmpy.fleet.cursor import Cursor
from crmpy.fleet.older_entries import older_batch

# Of the fleet's head record and its entries. Older ones are read until a host upgrades the fleet.
# It rises with the format of the ledger or of a model, so that all hosts take one upgraded model.
FORMAT = 3
# An entry blocks the server while it is stored, so none is much larger than this.
ENTRY_BYTES = 4 << 20

# Format, and the length of the user's name, which follows.
_ENTRY = struct.Struct("<BH")
# The number of contacts, the teacher, the batch's three switches, and the length of the reporter's
# name. The name follows, and then the contacts.
_BATCH = struct.Struct("<II???H")
# Label, whether it is a guess, the number of identities and the length of the message. They follow.
_LESSON = struct.Struct("<B?BI")
_LABELS = (False, True, None)
_IDENTITY_SIZE = 16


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

    def size_of(lesson: Lesson) -> int:
        return _LESSON.size + _IDENTITY_SIZE + len(lesson.message)

    return batches(lessons, size_of, ENTRY_BYTES, min(most_bytes, ENTRY_BYTES))


def encode(user: str | None, batch: Batch) -> bytes:
    name, reporter = (user or "").encode(), (batch.reporter or "").encode()
    switches = batch.relabel, batch.removes_user, batch.erase_history
    parts = [
        _ENTRY.pack(FORMAT, len(name)),
        name,
        _BATCH.pack(len(batch.contacts), batch.teacher, *switches, len(reporter)),
        reporter,
        struct.pack(f"<{len(batch.contacts)}q", *batch.contacts),
    ]
    for lesson in batch.lessons:
        label, identities, message = _LABELS.index(lesson.spam), lesson.identities, lesson.message
        parts += _LESSON.pack(label, lesson.guess, len(identities), len(message)), *identities
        parts.append(message)
    return b"".join(parts)


def decode(payload: bytes) -> tuple[str | None, Batch]:
    entry = Cursor(payload)
    try:
        version, size = entry.unpack(_ENTRY)
        if not 1 <= version <= FORMAT:
            raise DatabaseError(f"the fleet's stream has format {version}: upgrade crmpy here")
        user = _name(entry.take(size))
        return user, _batch(entry) if version == FORMAT else older_batch(entry, version)
    except (EOFError, ValueError, IndexError, InputError):
        raise broken_stream("one of its entries is damaged") from None


def _name(encoded: bytes) -> str | None:
    return user_name(encoded.decode()) if encoded else None


def _batch(entry: Cursor) -> Batch:
    count, teacher, relabel, removes_user, erase_history, size = entry.unpack(_BATCH)
    reporter, contacts, lessons = _name(entry.take(size)), entry.words(count), []
    while entry.has_more():
        label, guess, count, size = entry.unpack(_LESSON)
        identity, *older = (entry.take(_IDENTITY_SIZE) for _ in range(count))
        lessons.append(lesson := Lesson(entry.take(size), _LABELS[label], guess=guess))
        lesson.take((None, identity, tuple(older)))
    return Batch(lessons, relabel, teacher, contacts, removes_user, erase_history, reporter)


def broken_stream(cause: str) -> DatabaseError:
    return DatabaseError(
        f"the fleet's stream cannot be followed: {cause}; to start it afresh from the hosts' "
        "own training, give [fleet] a new name on every host"
    )
