"""The chain of Bayes' rule that OSB and Markovian share.

A feature with evidence x for a class, out of T for all, has the local probability

    0.5 + (x - (T - x)) / (16 (T + 1))

Probabilities are held above a floor after every feature, so in general they have to be worked
out step by step. A plain product stands in only where it must print the same digits.

`evidence` has one row for each class. A row has `row` places, of which `count` are in use.
"""

import cython
from cython.cimports.crmpy.native import f64, f64s, index, u32, u32s
from cython.cimports.libc.math import fabs, log10, pow
from cython.cimports.libc.math import floor as round_down

from crmpy.engines.classic.scores import SMALLEST

LOWEST = cython.declare(f64, 10 * SMALLEST)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _local(own: f64, total: f64) -> f64:
    return 0.5 + (own - (total - own)) / (16 * (total + 1))


def probabilities(
    evidence: f64s, row: index, count: index, classes: index, floor: f64
) -> list[float]:
    if classes == 2:
        odds: f64 = _odds(evidence, row, count)
        if odds and _prints_alike(odds, count):
            return [odds / (1 + odds), 1 / (1 + odds)]
    result = memoryview(bytearray(8 * classes)).cast("d")
    p: f64s = result
    p[:] = 0.5
    ahead: u32s = _telling_features(evidence, row, count, classes)
    # A constant lets the C compiler unroll the loops for the usual case.
    if classes == 2:
        _step_through(evidence, row, 2, floor, p, ahead)
    else:
        _step_through(evidence, row, classes, floor, p, ahead)
    return list(result)


@cython.cfunc
@cython.exceptval(check=False)
def _odds(evidence: f64s, row: index, count: index) -> f64:
    """The odds of the first class of two as a plain product, or 0 if they ever near the floor."""
    odds: f64 = 1
    start: index
    at: index
    for start in range(0, count, 16):
        above: f64 = 1
        below: f64 = 1
        for at in range(start, min(start + 16, count)):
            # The two local probabilities, both times 16 (T + 1).
            above *= 9 * evidence[at] + 7 * evidence[row + at] + 8
            below *= 7 * evidence[at] + 9 * evidence[row + at] + 8
        odds *= above / below
        if not 1e-280 < odds < 1e280:
            return 0
    return odds


@cython.cfunc
@cython.exceptval(check=False)
def _prints_alike(odds: f64, count: index) -> cython.bint:
    """Whether every figure of the statistics text is too far from a rounding edge for the two
    ways of computing it to differ. Between them they round under 20 times for each feature.
    """
    error: f64 = 3e-15 * count + 1e-11
    pr: f64 = log10(odds)
    lesser: f64 = 1 / (1 + max(odds, 1 / odds))
    return (
        fabs(pr) > error
        and _rounds_alike(pr, 1e4, error)
        and _rounds_alike(pr, 1e2, error)
        and _rounds_alike(lesser, 1e4, error)
        and _rounds_alike(lesser, 1e3, error)
        and _rounds_alike(lesser / pow(10, round_down(log10(lesser))), 1e2, 10 * error)
    )


@cython.cfunc
@cython.exceptval(check=False)
def _rounds_alike(figure: f64, scale: f64, error: f64) -> cython.bint:
    return fabs(figure * scale - round_down(figure * scale) - 0.5) > error * scale


@cython.cfunc
def _telling_features(evidence: f64s, row: index, count: index, classes: index) -> u32s:
    """For each place up to `count`, the next from there on that has any evidence."""
    ahead: u32s = memoryview(bytearray(4 * count + 4)).cast("I")
    telling: u32 = count
    ahead[count] = count
    at: index
    k: index
    for at in range(count - 1, -1, -1):
        any_evidence: u32 = 0
        for k in range(classes):
            any_evidence |= evidence[k * row + at] > 0
        telling -= (telling - at) & -any_evidence
        ahead[at] = telling
    return ahead


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _step_through(
    evidence: f64s, row: index, classes: index, floor: f64, p: f64s, ahead: u32s
) -> cython.void:
    """CRM114's own arithmetic, to the last bit."""
    k: index
    at: index = 0
    while at < len(ahead) - 1:
        total: f64 = evidence[at]
        for k in range(1, classes):
            total += evidence[k * row + at]
        for k in range(classes):
            p[k] *= _local(evidence[k * row + at], total)
        total = p[0]
        for k in range(1, classes):
            total += p[k]
        for k in range(classes):
            p[k] = max(p[k] / total, floor)
        total = p[0]
        for k in range(1, classes):
            total += p[k]
        if total == 1:
            # Now a feature with no evidence would not change a single bit.
            at = ahead[at + 1]
        else:
            for k in range(classes):
                p[k] = max(p[k] / total, LOWEST)
            at += 1


def shares(evidence: f64s, row: index, count: index) -> list[float]:
    """What each feature adds to the pR of the first class of two."""
    result = []
    at: index
    for at in range(count):
        total: f64 = evidence[at] + evidence[row + at]
        result.append(log10(_local(evidence[at], total) / _local(evidence[row + at], total)))
    return result
