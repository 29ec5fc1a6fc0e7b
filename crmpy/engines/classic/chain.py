"""The chain of Bayes' rule that OSB and Markovian share.

A feature with evidence x for a class, out of T for all, has the local probability

    0.5 + (x - (T - x)) / (16 (T + 1))

Probabilities are held above a floor after every feature, so in general they have to be worked
out step by step. A plain product stands in only where it must print the same digits.

The evidence is that of `matches`. Every other feature that is counted has none.
"""

import cython
from cython.cimports.crmpy.engines.classic.stores.matches import Matches
from cython.cimports.crmpy.native import f64, f64s, index, u8s, u32s
from cython.cimports.libc.math import fabs, log10, pow
from cython.cimports.libc.math import floor as round_down

from crmpy.engines.classic.scores import SMALLEST

LOWEST = cython.declare(f64, 10 * SMALLEST)
# The factors of 16 features, each below 1e16, can be multiplied together without overflow.
GROUP = cython.declare(index, 16)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _local(own: f64, total: f64) -> f64:
    return 0.5 + (own - (total - own)) / (16 * (total + 1))


def probabilities(matches: Matches, floor: f64) -> list[float]:
    if matches.classes == 2:
        odds: f64 = _odds(matches)
        if odds and _prints_alike(odds, matches.places[matches.count]):
            return [odds / (1 + odds), 1 / (1 + odds)]
    return carried_on([0.5] * matches.classes, matches, floor)


def carried_on(before: list[float], matches: Matches, floor: f64) -> list[float]:
    """The probabilities after one more batch, worked out step by step."""
    result = memoryview(bytearray(8 * matches.classes)).cast("d")
    p: f64s = result
    k: index
    for k in range(matches.classes):
        p[k] = before[k]
    # A constant lets the C compiler unroll the loops for the usual case.
    if matches.classes == 2:
        _step_through(matches, 2, floor, p)
    else:
        _step_through(matches, matches.classes, floor, p)
    return list(result)


@cython.cfunc
def _odds(matches: Matches) -> f64:
    """The odds of the first class of two as a plain product, or 0 if they ever near the floor."""
    evidence: f64s = matches.evidence
    odds: f64 = 1
    group: index
    at: index
    for group in range((matches.count + GROUP - 1) // GROUP):
        # The products of both local probabilities, each times 16 (T + 1).
        above: f64 = 1
        below: f64 = 1
        for at in range(GROUP * group, min(GROUP * (group + 1), matches.count)):
            first: f64 = evidence[2 * at]
            second: f64 = evidence[2 * at + 1]
            above *= 9 * first + 7 * second + 8
            below *= 7 * first + 9 * second + 8
        odds *= above / below
        # One group moves the odds by less than the 1e24 that is left.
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
@cython.inline
def _step_through(matches: Matches, classes: index, floor: f64, p: f64s) -> None:
    """CRM114's own arithmetic, to the last bit."""
    places: u32s = matches.places
    evidence: f64s = matches.evidence
    counted: u8s = matches.counted
    end: index = places[matches.count]
    match: index = 0
    at: index = 0
    k: index
    total: f64
    while at < end:
        if not counted[at]:
            at += 1
            continue
        if places[match] == at:
            total = evidence[match * classes]
            for k in range(1, classes):
                total += evidence[match * classes + k]
            for k in range(classes):
                p[k] *= _local(evidence[match * classes + k], total)
            match += 1
        else:
            for k in range(classes):
                p[k] *= 0.5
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
            at = places[match]
        else:
            for k in range(classes):
                p[k] = max(p[k] / total, LOWEST)
            at += 1


def shares(matches: Matches) -> list[float]:
    """What each feature of the batch adds to the pR of the first class of two."""
    result = [0.0] * matches.places[matches.count]
    at: index
    for at in range(matches.count):
        first: f64 = matches.evidence[2 * at]
        second: f64 = matches.evidence[2 * at + 1]
        total: f64 = first + second
        result[matches.places[at]] = log10(_local(first, total) / _local(second, total))
    return result
