"""Teaching the spool's mail to a database, real or on trial, under the guard."""

from collections.abc import Callable, Iterator
from itertools import repeat

import numpy as np

from crmpy.batches import usable_cores
from crmpy.database.batch import in_batches
from crmpy.database.lesson import Lesson
from crmpy.database.memory import MemoryDatabase
from crmpy.database.write.preparing import screened
from crmpy.filter import Filter
from crmpy.onboarding.spool import Catalogue, Flags, Indexes, MailSpool


def oldest_first(mail: Catalogue, chosen: Flags) -> Indexes:
    """The order of learning: the newest mail should count most, and stay longest in the ledger.

    The classes are evenly mixed, since Junk often holds weeks of mail, and the rest years.
    """
    position = np.zeros(len(chosen))
    for members in chosen & mail.spam, chosen & ~mail.spam:
        position[members] = (np.arange(members.sum()) + 0.5) / members.sum()
    indexes = np.flatnonzero(chosen)
    return indexes[np.argsort(position[indexes], kind="stable")]


class SpoolTeacher:
    """`failed` marks the mail that hung or crashed the classifier, which is never tried again."""

    def __init__(
        self, spool: MailSpool, mail: Catalogue, on_failure: Callable[[int, str], None]
    ) -> None:
        """`on_failure` is given the message's index in `mail`, and the cause."""
        self.spool, self.mail = spool, mail
        self.failed: Flags = np.zeros_like(mail.spam)
        # The mail that has been learned once, under the guard.
        self._is_safe: Flags = np.zeros_like(mail.spam)
        self._on_failure = on_failure

    def give_up_on(self, index: int, why: str) -> None:
        self.failed[index] = True
        self._on_failure(index, why)

    def train(self, spam_filter: Filter, chosen: Flags) -> Iterator[None]:
        """As `rehearse` does, it yields for each message, for a progress bar."""
        for batch in self._batches(chosen):
            # Not relabelled, since the user may have labelled one of these since we looked.
            spam_filter.submit(batch, relabel=False, cores=usable_cores(), on_skip=self._skip)
            yield from repeat(None, len(batch))
        self._is_safe |= chosen & ~self.failed

    def rehearse(self, database: MemoryDatabase, chosen: Flags) -> Iterator[None]:
        """Several trials learn the same mail, so the first keeps its features for the others."""
        for batch in self._batches(chosen):
            if new := [it for it in batch if not self._is_safe[int(it.source)]]:
                for lesson in screened(database.settings, new, usable_cores(), self._skip):
                    self._is_safe[index := int(lesson.source)] = True
                    self.spool.keep_features(self.mail.ids[index], lesson.features)
            safe = [it for it in batch if self._is_safe[int(it.source)]]
            database.submit(safe, cores=1 if all(it.features for it in safe) else usable_cores())
            yield from repeat(None, len(batch))

    def _batches(self, chosen: Flags) -> Iterator[list[Lesson]]:
        lessons = map(self._lesson, oldest_first(self.mail, chosen & ~self.failed).tolist())
        return in_batches(lessons)

    def _lesson(self, index: int) -> Lesson:
        """A folder's word is a guess: it is no report of spam, and the user's word overrules it."""
        text, identity, features = self.spool.for_learning(self.mail.ids[index])
        lesson = Lesson(text, bool(self.mail.spam[index]), identity, guess=True, source=str(index))
        lesson.features = features
        return lesson

    def _skip(self, source: str, why: str) -> None:
        self.give_up_on(int(source), why)
