"""Training under the guard: a message that hangs or crashes the classifier is named and skipped."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from crmpy.database.lesson import Lesson
from crmpy.errors import InputError
from crmpy.guard.isolation import Watch
from crmpy.guard.restarting import run_restarting
from crmpy.mail.stores import skips
from crmpy.mail.stores.skips import OnSkip

Result = TypeVar("Result")


class TrainingGuard:
    """Learning tells it which lesson is in hand. With no `watch`, it does nothing.

    Lessons are numbered as they are admitted. `failed` has the reasons of those that earlier
    tries died of.
    """

    def __init__(self, watch: Watch | None = None, failed: dict[int, str] | None = None) -> None:
        self._watch = watch
        self._failed = failed or {}
        self._numbers: dict[Lesson, int] = {}
        self._admitted = 0
        self.skipped: list[tuple[str, str]] = []

    def admit(self, lessons: Sequence[Lesson]) -> Sequence[Lesson]:
        """Take on the next batch. Gives those of its lessons that have not failed before."""
        if self._watch:
            self._numbers = {it: number for number, it in enumerate(lessons, self._admitted)}
            self._admitted += len(lessons)
            for lesson, number in self._numbers.items():
                if number in self._failed:
                    self.skips(lesson, self._failed[number])
        return self.survivors(lessons)

    def start(self, lesson: Lesson) -> None:
        if self._watch:
            self._watch.start(self._numbers[lesson], lesson.size)

    def stop(self) -> None:
        if self._watch:
            self._watch.stop()

    def digest(self, lessons: Sequence[Lesson]) -> None:
        """For lessons whose identities are needed before they are learned."""
        for lesson in lessons:
            self.start(lesson)
            lesson.digest()
        self.stop()

    def skips(self, lesson: Lesson, reason: str) -> bool:
        """Leave out a lesson that failed in another process. False if nothing is guarded."""
        if self._watch:
            self._failed[self._numbers[lesson]] = reason
            self.skipped.append((lesson.source, reason))
        return bool(self._watch)

    def survivors(self, lessons: Sequence[Lesson]) -> Sequence[Lesson]:
        if not self._failed:
            return lessons
        return [lesson for lesson in lessons if self._numbers[lesson] not in self._failed]


UNGUARDED = TrainingGuard()


def guarded(work: Callable[[TrainingGuard], Result], on_skip: OnSkip | None) -> Result:
    """Run `work` in a child, and again without any lesson that it dies of.

    `work` commits only at its end, so a child that dies has changed nothing. No other thread may
    have a ledger open. Without `on_skip`, it runs here and unguarded.
    """
    if not on_skip:
        return work(UNGUARDED)
    failed: dict[int, str] = {}

    def attempt(watch: Watch, _: object) -> tuple[Result, list[tuple[str, str]]]:
        guard = TrainingGuard(watch, failed)
        return work(guard), guard.skipped

    result, skipped = run_restarting(attempt, failed.__setitem__)
    for source, reason in skipped:
        on_skip(source, why_skipped(reason))
    return result


def refuse(source: str, why: str) -> None:
    """An `on_skip` for callers to whom such a message is an error."""
    raise InputError(why)


def why_skipped(reason: str) -> str:
    return skips.Unusable(f"the classifier could not learn it: {reason}")
