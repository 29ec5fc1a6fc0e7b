"""The TREC spam track's online method: start empty, score each message, then learn its label."""

from collections import OrderedDict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from crmpy.engines import blank_images, open_model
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
        self._learned: dict[bytes, tuple[bool, int]] = {}
        self._counts = {True: 0, False: 0}
        # As in the ledger, only the latest messages are kept whole.
        self._kept: OrderedDict[bytes, bytes] = OrderedDict()
        self._room = settings.ledger_megabytes << 20

    def classify(self, message: bytes) -> Verdict:
        pr = self.model.score(message)
        if min(self._counts.values()) < WARM_UP:
            return Verdict(UNSURE, pr)
        return Verdict(label_for(pr, self.model.good_threshold, self.model.spam_threshold), pr)

    def train(self, message: bytes, spam: bool) -> None:
        key, message = identity(message), abridge(message)
        if key in self._learned:
            was_spam, receipt = self._learned[key]
            if was_spam == spam:
                return
            original = self._kept.pop(key, b"")
            self._room += len(original)
            self.model.unlearn(original or message, was_spam, receipt)
            self._counts[was_spam] -= 1
        self._learned[key] = (spam, self.model.learn(message, spam))
        self._counts[spam] += 1
        self._kept[key] = message
        self._room -= len(message)
        while self._room < 0:
            self._room += len(self._kept.popitem(last=False)[1])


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
