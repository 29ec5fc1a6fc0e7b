"""Digesting messages and extracting their features, on other cores while one learns in order.

Both depend on the message alone, so the model is the same on any number of cores.
"""

from __future__ import annotations

import mmap
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from itertools import islice

from crmpy import engines
from crmpy.database.lesson import Digested, Lesson
from crmpy.database.write.guard import TrainingGuard, why_skipped
from crmpy.guard.isolation import BATCH_ITEMS, Failure, isolated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Model
    from crmpy.mail.stores.skips import OnSkip
    from crmpy.settings import Settings

# A lesson, and its features or b"" to leave those to `learn`.
Prepared = tuple[Lesson, bytes]

# Starting the helpers costs as much as they save on this many messages.
FEWEST_WORTH_HELP = 300
# Preparing takes at most three times as long as learning, so more helpers would only wait.
MOST_HELPERS = 3
# The model and the ledger each work through a run of lessons, which keeps the processor's caches
# warm. A run longer than a helper's batch would leave the helper idle.
_RUN = 64
# About the size of a lesson's features. Counting them keeps the helpers' batches small, so
# that learning starts sooner and each batch reuses the memory of the last.
_FEATURE_BYTES = 8 << 10
# Features up to this size come back through shared memory, which costs a fraction of a pipe.
_SLOT_BYTES = 20 << 10


class Preparer:
    """Gives the lessons in order, a run at a time. Close it when done."""

    def __init__(
        self, model: Model, lessons: Sequence[Lesson], cores: int, guard: TrainingGuard
    ) -> None:
        self._model = model
        self._guard = guard
        self._skips_features = mmap.mmap(-1, 1)  # The helpers share it.
        helped = cores > 1 and len(lessons) >= FEWEST_WORTH_HELP
        self._prepared = self._with_help(lessons, cores) if helped else self._alone(lessons)

    def __iter__(self) -> Iterator[list[Prepared]]:
        while run := list(islice(self._prepared, _RUN)):
            self._guard.stop()
            yield run
        self._guard.stop()

    def expect_known_mail(self, known: bool) -> None:
        """Mail that is known already is not learned, so extracting it would be wasted."""
        self._skips_features[0] = known

    def close(self) -> None:
        self._prepared.close()

    def _alone(self, lessons: Sequence[Lesson]) -> Generator[Prepared, None, None]:
        for lesson in lessons:
            self._guard.start(lesson)
            lesson.digest()
            yield lesson, lesson.features

    def _with_help(self, lessons: Sequence[Lesson], cores: int) -> Generator[Prepared, None, None]:
        def extract(lesson: Lesson) -> bytes:
            needless = lesson.features or lesson.spam is None or self._skips_features[0]
            return b"" if needless else self._model.extract(lesson.message)

        helpers = min(cores - 1, MOST_HELPERS)  # Learning has a core of its own.
        for lesson, features in _in_helpers(extract, lessons, helpers):
            if not isinstance(features, Failure):
                yield lesson, features or lesson.features
            elif not self._guard.skips(lesson, features.reason):
                yield lesson, b""


def screened(
    settings: Settings, lessons: Sequence[Lesson], cores: int, on_skip: OnSkip
) -> list[Lesson]:
    """Those that a throwaway model learns without a hang or a crash, each with its `features`.

    It guards training that cannot itself run in a child, at the price of learning twice.
    """
    model = engines.open_model(settings, engines.blank_images(settings.recipe))

    def rehearse(lesson: Lesson) -> bytes:
        features = lesson.features or model.extract(lesson.message)
        model.learn(lesson.message, bool(lesson.spam), features)
        return features

    safe = []
    for lesson, features in _in_helpers(rehearse, lessons, cores):
        if isinstance(features, Failure):
            on_skip(lesson.source, why_skipped(features.reason))
        else:
            lesson.features = features
            safe.append(lesson)
    return safe


def _in_helpers(
    extract: Callable[[Lesson], bytes], lessons: Sequence[Lesson], helpers: int
) -> Iterator[tuple[Lesson, bytes | Failure]]:
    """The helpers inherit the lessons, so only their numbers are sent."""
    # A batch for each helper, and the one that is being handed on.
    slots = (helpers + 1) * BATCH_ITEMS
    shared = mmap.mmap(-1, slots * _SLOT_BYTES)

    def prepare(number: int) -> tuple[Digested, bytes | slice]:
        digested, features = lessons[number].digest(), extract(lessons[number])
        if len(features) > _SLOT_BYTES:
            return digested, features
        start = number % slots * _SLOT_BYTES
        shared[place := slice(start, start + len(features))] = features
        return digested, place

    def size_of(number: int) -> int:
        return lessons[number].size + _FEATURE_BYTES

    results = isolated(lambda some: map(prepare, some), range(len(lessons)), size_of, helpers)
    with closing(results):
        for number, result in results:
            if isinstance(result, Failure):
                yield lessons[number], result
            else:
                digested, found = result
                lessons[number].take(digested)
                yield lessons[number], shared[found] if isinstance(found, slice) else found
