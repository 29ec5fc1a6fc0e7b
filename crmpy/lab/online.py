"""The TREC spam track's online method: start empty, score each message, then learn its label."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from crmpy.database.memory import MemoryDatabase
from crmpy.lab.corpus import Labelled
from crmpy.lab.metrics import Flags, Reals


class Run(NamedTuple):
    """For each message in turn: its pR, its true label, and its verdict's label."""

    scores: Reals
    spam: Flags
    verdicts: np.ndarray[tuple[int], np.dtype[np.str_]]


def run_online(database: MemoryDatabase, messages: Iterable[Labelled]) -> Run:
    scores, labels, verdicts = [], [], []
    for _, message, spam in messages:
        verdict = database.classify(message)
        database.train(message, spam)
        scores.append(verdict.pr)
        labels.append(spam)
        verdicts.append(verdict.label)
    return Run(np.array(scores, float), np.array(labels, bool), np.array(verdicts, str))
