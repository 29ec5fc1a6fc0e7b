"""The TREC spam track's online method: start empty, score each message, then learn its label."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from crmpy.classifiers import blank_images, open_model
from crmpy.lab.corpus import Labelled
from crmpy.lab.metrics import Flags, Reals
from crmpy.mail.abridge import abridge
from crmpy.mail.identity import identity
from crmpy.settings import Settings
from crmpy.verdict import UNSURE, WARM_UP, Verdict, label_for


class Learner:
    """What a new database does, in memory. `images` are its files."""

    def __init__(self, settings: Settings) -> None:
        self.images = blank_images(settings.recipe)
        self.model = open_model(settings, self.images)
        self._learned: dict[bytes, tuple[bytes, bool, int]] = {}
        self._counts = {True: 0, False: 0}

    def classify(self, message: bytes) -> Verdict:
        pr = self.model.score(message)
        if min(self._counts.values()) < WARM_UP:
            return Verdict(UNSURE, pr)
        return Verdict(label_for(pr, self.model.good_threshold, self.model.spam_threshold), pr)

    def train(self, message: bytes, spam: bool) -> None:
        key = identity(message)
        if earlier := self._learned.get(key):
            _, was_spam, _ = earlier
            if was_spam == spam:
                return
            self.model.unlearn(*earlier)
            self._counts[was_spam] -= 1
        kept = abridge(message)
        self._learned[key] = (kept, spam, self.model.learn(kept, spam))
        self._counts[spam] += 1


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
