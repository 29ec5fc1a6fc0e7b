"""Fitting the decision's regressions. The constants here say what mail we expect."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from benchmarks.fitting.samples import Sample
from benchmarks.mailmaking import lives
from crmpy.engines.fused import decision
from crmpy.engines.fused.decision import GOOD_THRESHOLD, SPAM_THRESHOLD, Measurements, Terms

# Good messages for each spam, in a mailbox that has trained as many of one as of the other.
HAM_PER_SPAM = 2.6
# Someone with little spam to train gets little spam, so that grows as this power of their ratio.
GROWTH_WITH_RATIO = 0.2
# The share of good mail that is of a new kind.
STRANGERS = {lives.NARROW: 0.13, lives.SETTLED: 0.04}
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
# In the doubts, good mail counts this many times over. A few ham are a matter of luck, where the
# worst draws matter more than the mean.
CAUTION: dict[str, float] = {lives.LOPSIDED: 2, lives.REPETITIVE: 3, lives.SETTLED: 1.5}
RIDGE = 0.01

# Some messages, whether they are good, and their weight in all.
Group = tuple[Sequence[Measurements], bool, float]


def fit(samples: Sequence[Sample]) -> dict[str, Terms]:
    scant = [sample for sample in samples if sample.size[0] < decision.AMPLE_MAILINGS]
    ample = [sample for sample in samples if sample.size[0] >= decision.AMPLE_MAILINGS]
    both, junking = {SPAM_THRESHOLD: 1, GOOD_THRESHOLD: 0.5}, {SPAM_THRESHOLD: 1.0}
    plain = _regression(
        decision.plain_terms, lambda it: it.domain_prior, _own_mail(ample, {}), both
    )
    weights = {"plain": plain}
    plain_pr = partial(decision.plain_pr, weights=weights)
    weights["scant"] = _regression(
        decision.scant_terms, plain_pr, _own_mail(scant, CAUTION), junking
    )
    settled = _own_mail([sample for sample in ample if sample.kind == lives.SETTLED], CAUTION)
    weights["settled"] = _regression(decision.settled_terms, plain_pr, settled, junking)
    # The last doubt matters only for mail that the others would junk.
    groups = []
    for mail, good, weight in _spam_and_strangers(ample + [it for it in scant if it.strangers]):
        junked = [
            it for it in mail if max(plain_pr(it), decision.scant_pr(it, weights)) <= SPAM_THRESHOLD
        ]
        groups.append((junked, good, weight * len(junked) / len(mail)))
    weights["narrow"] = _regression(
        decision.narrow_terms, lambda it: max(it.domain_prior, 0), groups, junking
    )
    return weights


def _weight(sample: Sample) -> float:
    return KIND_WEIGHTS.get(sample.kind, 1) * (ENRON_WEIGHT if "enron" in sample.corpus else 1)


def _own_mail(samples: Iterable[Sample], caution: dict[str, float]) -> Iterator[Group]:
    for sample in samples:
        ratio = HAM_PER_SPAM * max(sample.size[0] / sample.size[1], 1) ** GROWTH_WITH_RATIO
        ratio *= caution.get(sample.kind, 1)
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
    offset_of: Callable[[Measurements], float],
    groups: Iterable[Group],
    thresholds: dict[float, float],
) -> Terms:
    """Logistic regression by Newton's method, in base 10.

    For each threshold the ham is reweighted, so that the fit is closest where verdicts change.
    """
    rows = [(it, good, weight / len(mail)) for mail, good, weight in groups for it in mail]
    names = list(terms_of(Measurements()))
    terms = np.log(10) * np.array([list(terms_of(it).values()) for it, _, _ in rows], float)
    offsets = np.log(10) * np.array([offset_of(it) for it, _, _ in rows])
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
