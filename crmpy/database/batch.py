"""What one commit is asked to do, to the shared database or to one user's layer."""

from binascii import crc32
from collections.abc import Iterable, Iterator, Sequence

from crmpy.batches import batches
from crmpy.database.ledger.messages import NO_TEACHER
from crmpy.database.lesson import Lesson

# About a second's work, after which a bulk run lets other trainers in.
BATCH_LESSONS = 8192
BATCH_BYTES = 32 << 20

# The outcomes of a contact that the ledger did not have, and of a user who had a layer.
REMEMBERED, REMOVED = "remembered", "removed"


class Batch:
    """Without `relabel`, a message that has a label keeps it. `teacher` is from `teacher_id`.

    Without `erase_history`, forgetting undoes training but leaves the record of verdicts.
    """

    def __init__(
        self,
        lessons: Sequence[Lesson] = (),
        relabel: bool = True,
        teacher: int = NO_TEACHER,
        contacts: Sequence[int] = (),
        removes_user: bool = False,
        erase_history: bool = True,
    ) -> None:
        self.lessons = lessons
        self.relabel = relabel
        self.teacher = teacher
        self.contacts = contacts
        self.removes_user = removes_user
        self.erase_history = erase_history

    def with_only(self, lessons: Sequence[Lesson], contacts: Sequence[int] = ()) -> "Batch":
        return Batch(
            lessons, self.relabel, self.teacher, contacts, self.removes_user, self.erase_history
        )

    def adds_something(self) -> bool:
        return bool(self.contacts) or any(lesson.spam is not None for lesson in self.lessons)

    def erases_something(self) -> bool:
        return self.removes_user or any(lesson.spam is None for lesson in self.lessons)


def teacher_id(name: str | None) -> int:
    """Tells apart the people who train one model, without naming them."""
    return crc32(name.casefold().encode(errors="replace")) if name else NO_TEACHER


def in_batches(lessons: Iterable[Lesson]) -> Iterator[list[Lesson]]:
    return batches(lessons, lambda lesson: len(lesson.message), BATCH_LESSONS, BATCH_BYTES)
