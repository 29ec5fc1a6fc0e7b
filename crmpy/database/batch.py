"""What one commit is asked to do, to the shared database or to one user's layer."""

from binascii import crc32
from collections.abc import Iterable, Iterator, Sequence
from copy import copy

from crmpy.batches import batches
from crmpy.database.lesson import Lesson

# About a second's work, after which a bulk run lets other trainers in.
BATCH_LESSONS = 8192
BATCH_BYTES = 32 << 20

NO_TEACHER = 0
# The outcomes of a contact that the ledger did not have, and of a user who had a layer.
REMEMBERED, REMOVED = "remembered", "removed"


class Batch:
    """Without `relabel`, a message that has a label keeps it. `teacher` is from `teacher_id`.

    Without `erase_history`, forgetting undoes training but leaves the record of verdicts.
    With a `reporter`, it changes only the reports that this user shares with the site.
    """

    def __init__(
        self,
        lessons: Sequence[Lesson] = (),
        relabel: bool = True,
        teacher: int = NO_TEACHER,
        contacts: Sequence[int] = (),
        removes_user: bool = False,
        erase_history: bool = True,
        reporter: str | None = None,
    ) -> None:
        self.lessons = lessons
        self.relabel = relabel
        self.teacher = teacher
        self.contacts = contacts
        self.removes_user = removes_user
        self.erase_history = erase_history
        self.reporter = reporter

    def with_only(self, lessons: Sequence[Lesson], contacts: Sequence[int] = ()) -> "Batch":
        part = copy(self)
        part.lessons, part.contacts = lessons, contacts
        return part

    def without_guesses(self) -> "Batch":
        """What people said, which is all that the history notes."""
        return self.with_only([lesson for lesson in self.lessons if not lesson.guess])

    def adds_something(self) -> bool:
        return bool(self.contacts) or any(lesson.spam is not None for lesson in self.lessons)

    def erases_something(self) -> bool:
        return self.removes_user or any(lesson.spam is None for lesson in self.lessons)


def teacher_id(name: str | None) -> int:
    """Tells apart the people who train one model, without naming them."""
    return crc32(name.casefold().encode(errors="replace")) if name else NO_TEACHER


def in_batches(lessons: Iterable[Lesson]) -> Iterator[list[Lesson]]:
    return batches(lessons, lambda lesson: lesson.size, BATCH_LESSONS, BATCH_BYTES)
