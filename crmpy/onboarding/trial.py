"""A throwaway database in memory, with the real one's settings, on the spool's mail."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from crmpy.batches import usable_cores
from crmpy.database.memory import MemoryDatabase
from crmpy.database.write.guard import why_skipped
from crmpy.guard.isolation import Failure, isolated
from crmpy.onboarding.spool import Flags, Indexes
from crmpy.onboarding.teaching import SpoolTeacher
from crmpy.settings import Settings
from crmpy.verdict import label_for

Scores = NDArray[np.float64]


class TrialFilter:
    """Its slow methods yield for each message, for a progress bar."""

    def __init__(self, settings: Settings, teacher: SpoolTeacher) -> None:
        self._database = MemoryDatabase(settings, keep_mail=False)
        self._teacher, self._spool, self._mail = teacher, teacher.spool, teacher.mail
        self._contacts_until = -np.inf

    @property
    def thresholds(self) -> tuple[float, float]:
        return self._database.model.good_threshold, self._database.model.spam_threshold

    def add_contacts(self, until: float = np.inf) -> None:
        for page in self._spool.contacts(self._contacts_until, until):
            self._database.remember_contacts(page)
        self._contacts_until = until

    def learn(self, chosen: Flags) -> Iterator[None]:
        return self._teacher.rehearse(self._database, chosen)

    def score(self, indexes: Indexes, scores: Scores) -> Iterator[None]:
        def work(batch: list[tuple[int, bytes]]) -> list[float]:
            return [self._database.classify(text).pr for _, text in batch]

        usable = indexes[~self._teacher.failed[indexes]].tolist()
        texts = ((index, self._spool.text(self._mail.ids[index])) for index in usable)
        for (index, _), pr in isolated(work, texts, lambda it: len(it[1]), usable_cores()):
            if isinstance(pr, Failure):
                self._teacher.give_up_on(index, why_skipped(pr.reason))
            else:
                scores[index] = pr
            yield


def has_verdict(scores: Scores, label: str, thresholds: tuple[float, float]) -> Flags:
    return np.fromiter(
        (label_for(pr, *thresholds) == label for pr in scores), np.bool_, len(scores)
    )
