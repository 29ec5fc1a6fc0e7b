"""A throwaway model in memory, of the database's own kind, on the spool's mail."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from crmpy import engines
from crmpy.onboarding.spool import Catalogue, Flags, Indexes, Spool
from crmpy.settings import Settings
from crmpy.verdict import label_for

Scores = NDArray[np.float64]


def newest_first(mail: Catalogue, chosen: Flags) -> Indexes:
    """With the classes evenly mixed: Junk often holds weeks of mail, and the rest years."""
    depth = np.zeros(len(chosen))
    for members in chosen & mail.spam, chosen & ~mail.spam:
        depth[members] = (np.arange(members.sum())[::-1] + 0.5) / members.sum()
    indexes = np.flatnonzero(chosen)
    return indexes[np.argsort(depth[indexes], kind="stable")]


class Trial:
    """Its slow methods yield for each message, for a progress bar."""

    def __init__(self, settings: Settings, spool: Spool, mail: Catalogue) -> None:
        self._model = engines.open_model(settings, engines.blank_images(settings.recipe))
        self._spool = spool
        self._mail = mail
        self._contacts_until = -np.inf
        self.thresholds = self._model.good_threshold, self._model.spam_threshold

    def add_contacts(self, until: float = np.inf) -> None:
        for page in self._spool.contacts(self._contacts_until, until):
            self._model.remember_contacts(page)
        self._contacts_until = until

    def learn(self, indexes: Indexes) -> Iterator[None]:
        for index in indexes:
            self._model.learn(self._spool.text(self._mail.ids[index]), bool(self._mail.spam[index]))
            yield

    def score(self, indexes: Indexes, scores: Scores) -> Iterator[None]:
        for index in indexes:
            scores[index] = self._model.score(self._spool.text(self._mail.ids[index]))
            yield


def has_verdict(scores: Scores, label: str, thresholds: tuple[float, float]) -> Flags:
    return np.fromiter(
        (label_for(pr, *thresholds) == label for pr in scores), np.bool_, len(scores)
    )
