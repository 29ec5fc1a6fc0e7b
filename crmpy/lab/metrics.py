"""How well scores rank mail. Scores are pR, so that ham should score above spam."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Reals = NDArray[np.float64]
Flags = NDArray[np.bool_]

RESAMPLES = 1000


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


class Ranking:
    """Messages of both classes, grouped by equal scores from the most spam-like up."""

    def __init__(self, scores: ArrayLike, spam: ArrayLike) -> None:
        self._spam = np.asarray(spam, bool)
        if self._spam.all() or not self._spam.any():
            raise ValueError("a ranking needs both spam and ham")
        levels, self._level = np.unique(np.asarray(scores, float), return_inverse=True)
        self._levels = len(levels)

    def _tallies(self, weights: Reals | None = None) -> tuple[Reals, Reals]:
        cells = np.bincount(2 * self._level + self._spam, weights, 2 * self._levels).astype(float)
        return cells[1::2], cells[0::2]

    def error(self, weights: Reals | None = None) -> float:
        """(1-ROCA)%: the share of (spam, ham) pairs in the wrong order, a tie counting half."""
        spam, ham = self._tallies(weights)
        return float(100 * (spam * (np.cumsum(ham) - ham / 2)).sum() / (spam.sum() * ham.sum()))

    def curve(self) -> tuple[Reals, Reals]:
        """The percentages of ham lost and of spam missed, for each cut from none to all."""
        spam, ham = (np.append(0, np.cumsum(tally)) for tally in self._tallies())
        return 100 * ham / ham[-1], 100 * (spam[-1] - spam) / spam[-1]

    def spam_missed_at(self, ham_lost: float) -> float:
        """The percentage of spam missed by the best cut that loses at most this % of ham."""
        lost, missed = self.curve()
        return float(missed[lost <= ham_lost].min())


def ranking_error(scores: ArrayLike, spam: ArrayLike) -> float:
    """(1-ROCA)%."""
    return Ranking(scores, spam).error()


def resamples(spam: Flags, count: int = RESAMPLES) -> Iterator[Reals]:
    """Bootstrap samples within each class, as how often each message was drawn."""
    generator = np.random.default_rng(0)
    classes = np.flatnonzero(spam), np.flatnonzero(~spam)
    for _ in range(count):
        drawn = np.concatenate([generator.choice(members, len(members)) for members in classes])
        yield np.bincount(drawn, minlength=len(spam)).astype(float)


def _estimate(value: float, draws: ArrayLike) -> Estimate:
    low, high = np.percentile(np.asarray(draws, float), [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))


def error_estimate(scores: Reals, spam: Flags) -> Estimate:
    """(1-ROCA)% with its bootstrap interval."""
    ranking = Ranking(scores, spam)
    return _estimate(ranking.error(), [ranking.error(weights) for weights in resamples(spam)])


def paired_difference(scores: Reals, reference: Reals, spam: Flags) -> Estimate:
    """The mean (1-ROCA)% of `scores` less that of `reference`.

    Each has a row per shuffle and a column per message, in the order of `spam`. The bootstrap
    draws both messages and shuffles, and the same ones for both sides.
    """
    pairs = [
        (Ranking(ours, spam), Ranking(theirs, spam))
        for ours, theirs in zip(scores, reference, strict=True)
    ]
    generator = np.random.default_rng(1)

    def difference(rows: ArrayLike, weights: Reals | None) -> float:
        drawn = np.asarray(rows).tolist()
        each = {
            row: pairs[row][0].error(weights) - pairs[row][1].error(weights) for row in {*drawn}
        }
        return float(np.mean([each[row] for row in drawn]))

    draws = [
        difference(generator.choice(len(pairs), len(pairs)), weights) for weights in resamples(spam)
    ]
    return _estimate(difference(np.arange(len(pairs)), None), draws)
