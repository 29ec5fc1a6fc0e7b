"""Online runs over one corpus in several orders, lined up so that they can be compared."""

import time
from typing import NamedTuple

import numpy as np

from crmpy.database.memory import MemoryDatabase
from crmpy.lab.corpus import Corpus, shuffled
from crmpy.lab.metrics import Estimate, Reals, paired_difference, ranking_error
from crmpy.lab.page import Page
from crmpy.settings import Recipe, Settings


class Trial(NamedTuple):
    """`scores` are in the corpus's own order, whatever the run's. Times are CPU µs a message."""

    scores: Reals
    error: float
    scoring_time: float
    learning_time: float
    fullness: float


def run_trial(recipe: Recipe, corpus: Corpus, seed: int | None) -> Trial:
    database = MemoryDatabase(Settings(recipe))
    scores = np.empty(len(corpus))
    scoring = learning = 0.0
    places = shuffled(len(corpus), seed)
    for place, (_, message, spam) in zip(places, corpus.in_order(seed), strict=True):
        started = time.process_time()
        scores[place] = database.classify(message).pr
        scored = time.process_time()
        database.train(message, spam)
        scoring += scored - started
        learning += time.process_time() - scored
    error, scale = ranking_error(scores, corpus.labels), 1e6 / len(corpus)
    return Trial(scores, error, scoring * scale, learning * scale, database.model.fullness())


def difference(trials: list[Trial], reference: list[Trial], corpus: Corpus) -> Estimate:
    """How much higher the mean (1-ROCA)% of the trials is than that of the reference."""
    ours, theirs = (np.array([trial.scores for trial in side]) for side in (trials, reference))
    return paired_difference(ours, theirs, np.array(corpus.labels, bool))


def in_words(change: Estimate) -> str:
    """What a change in (1-ROCA)% shows."""
    if change.low <= 0 <= change.high:
        return "no clear difference"
    return "a clear gain" if change.high < 0 else "a clear loss"


def order_name(seed: int | None) -> str:
    return "own order" if seed is None else f"seed {seed}"


def say_no_corpus(page: Page, left_out: str) -> None:
    page.finding("No corpus was given", f"{left_out} is left out. Name a corpus to measure it.")
