"""The TREC spam track's online method: start empty, score each message, then learn its label."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from crmpy.database.batch import Batch
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.lesson import Lesson
from crmpy.database.model import layer_recipe, with_recipe
from crmpy.database.read.judging import by_rule, by_score, why_too_young
from crmpy.database.state import Head
from crmpy.database.write.teaching import teach
from crmpy.engines import blank_images, open_model
from crmpy.lab.corpus import Labelled
from crmpy.lab.metrics import Flags, Reals
from crmpy.settings import Settings
from crmpy.verdict import Verdict


class Learner:
    """A new database, in memory: it learns and judges by the same code. `images` are its files."""

    def __init__(self, settings: Settings, below: "Learner | None" = None) -> None:
        self.settings = settings
        self.images: dict[str, bytearray] = blank_images(settings.recipe)
        self.model = open_model(settings, self.images, below.images if below else None)
        self._below = below
        self._ledger = Ledger.in_memory(Head(made_with=vars(settings.recipe), files={}))

    def __del__(self) -> None:
        if hasattr(self, "_ledger"):
            self._ledger.close()

    def layer(self) -> "Learner":
        """A new user's layer over this one, whose later training it follows."""
        return Learner(with_recipe(self.settings, layer_recipe(self.settings.recipe)), self)

    def trained(self, spam: bool) -> int:
        return self._ledger.head.trained(spam) + (self._below.trained(spam) if self._below else 0)

    def classify(self, message: bytes) -> Verdict:
        too_young = why_too_young(self.trained(True), self.trained(False))
        return by_rule(self.settings, message) or by_score(self.model, message, too_young)

    def train(self, message: bytes, spam: bool) -> None:
        self.submit([Lesson(message, spam)])

    def forget(self, message: bytes) -> None:
        self.submit([Lesson(message, None)])

    def submit(self, lessons: Iterable[Lesson], contacts: Iterable[int] = ()) -> Counter[str]:
        outcomes = teach(self.model, self._ledger, Batch(list(lessons), contacts=list(contacts)))
        self._ledger.messages.evict(self.settings.ledger_megabytes << 20)
        return outcomes


class Run(NamedTuple):
    """For each message in turn: its pR, its true label, and its verdict's label."""

    scores: Reals
    spam: Flags
    verdicts: np.ndarray[tuple[int], np.dtype[np.str_]]


def run_online(learner: Learner, messages: Iterable[Labelled]) -> Run:
    scores, labels, verdicts = [], [], []
    for _, message, spam in messages:
        verdict = learner.classify(message)
        learner.train(message, spam)
        scores.append(verdict.pr)
        labels.append(spam)
        verdicts.append(verdict.label)
    return Run(np.array(scores, float), np.array(labels, bool), np.array(verdicts, str))
