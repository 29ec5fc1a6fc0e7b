"""Fitting the decision's three regressions. The constants here say what mail we expect."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from benchmarks.fitting.samples import Sample
from benchmarks.mailmaking import lives
from crmpy.engines.fused import decision
from crmpy.engines.fused.decision import GOOD_THRESHOLD, SPAM_THRESHOLD, Measurements, Terms

# Good messages for each spam, in a mailbox that has trained as many of one as of the other.
HAM_PER_SPAM = 2.5
# Someone with little spam to train gets little spam, so that grows as this power of their ratio.
GROWTH_WITH_RATIO = 0.25
# With less ham than this, a life fits the `scant` regression, and otherwise the `plain`.
SCANT_HAM = 90
# The share of good mail that is of a new kind.
STRANGERS = {lives.NARROW: 0.25, lives.SETTLED: 0.05}
# How much a life counts, where that is not 1.
KIND_WEIGHTS = {
    lives.FIRST_WEEK: 1.5,
    lives.SETTLED: 3,
    lives.NARROW: 2,
    lives.LOPSIDED: 0.4,
    lives.REPETITIVE: 0.4,
    lives.WRONG: 0.5,
}
# Enron's three mailboxes have no headers, and count as little more than one.
ENRON_WEIGHT = 0.4
# Ham from a few templates tells little of the rest, and the worst draws matter more than the mean.
REPETITIVE_CAUTION = 5
RIDGE = 0.01

# Some messages, whether they are good, and their weight in all.
Group = tuple[Sequence[Measurements], bool, float]


def fit(samples: Sequence[Sample]) -> dict[str, Terms]:
    scant = [sample for sample in samples if sample.size[0] < SCANT_HAM]
    ample = [sample for sample in samples if sample.size[0] >= SCANT_HAM]
    both = {SPAM_THRESHOLD: 1, GOOD_THRESHOLD: 0.5}
    weights = {
        "plain": _regression(decision.plain_terms, _own_mail(ample), both),
        "scant": _regression(decision.scant_terms, _own_mail(scant), {SPAM_THRESHOLD: 1}),
    }

    def would_be_junked(it: Measurements) -> bool:
        scant_pr = decision.regression(decision.scant_terms(it), weights["scant"]) + it.domain_prior
        return max(decision.plain_pr(it, weights), scant_pr) <= SPAM_THRESHOLD

    groups = []
    with_strangers = [sample for sample in scant if sample.strangers]
    for mail, good, weight in _spam_and_strangers(ample + with_strangers):
        junked = list(filter(would_be_junked, mail))
        groups.append((junked, good, weight * len(junked) / len(mail)))
    weights["narrow"] = _regression(
        decision.narrow_terms, groups, {SPAM_THRESHOLD: 1}, lowest_prior=0
    )
    return weights


def _weight(sample: Sample) -> float:
    return KIND_WEIGHTS.get(sample.kind, 1) * (ENRON_WEIGHT if "enron" in sample.corpus else 1)


def _own_mail(samples: Iterable[Sample]) -> Iterator[Group]:
    for sample in samples:
        ratio = HAM_PER_SPAM * max(sample.size[0] / sample.size[1], 1) ** GROWTH_WITH_RATIO
        ratio *= REPETITIVE_CAUTION if sample.kind == lives.REPETITIVE else 1
        yield sample.spam, False, _weight(sample)
        yield sample.ham, True, _weight(sample) * ratio


def _spam_and_strangers(samples: Iterable[Sample]) -> Iterator[Group]:
    for sample in samples:
        yield sample.spam, False, _weight(sample)
        for mail in sample.strangers:
            share = STRANGERS[sample.kind] / len(sample.strangers)
            yield mail, True, _weight(sample) * HAM_PER_SPAM * share


def _regression(
    terms_of: Callable[[Measurements], Terms],
    groups: Iterable[Group],
    thresholds: dict[float, float],
    lowest_prior: float = -np.inf,
) -> Terms:
    """Logistic regression by Newton's method, in base 10, with the domains' prior as an offset.

    For each threshold the ham is reweighted, so that the fit is closest where verdicts change.
    """
    rows = [(it, good, weight / len(mail)) for mail, good, weight in groups for it in mail]
    names = list(terms_of(Measurements()))
    terms = np.log(10) * np.array([list(terms_of(it).values()) for it, _, _ in rows], float)
    offsets = np.log(10) * np.maximum([it.domain_prior for it, _, _ in rows], lowest_prior)
    good, weights = np.array([row[1] for row in rows]), np.array([row[2] for row in rows])
    fitted = np.zeros(len(names))
    for _ in range(100):
        gradient, hessian = RIDGE * fitted, RIDGE * np.eye(len(names))
        for threshold, share in thresholds.items():
            cost = share * weights * np.where(good, 10.0**-threshold, 1)
            log_odds = terms @ fitted + offsets - np.log(10) * threshold
            chance = np.exp(-np.logaddexp(0, -log_odds))
            gradient = gradient + terms.T @ (cost * (chance - good))
            hessian = hessian + (terms.T * (cost * chance * (1 - chance))) @ terms
        step = np.linalg.solve(hessian, gradient)
        fitted -= step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-4:
            return {name: round(float(value), 2) for name, value in zip(names, fitted, strict=True)}
    raise ArithmeticError("the regression did not converge")
