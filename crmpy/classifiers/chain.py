"""The chain of Bayes' rule that OSB and Markovian share.

A feature with evidence x for a class, out of T for all, has the local probability

    0.5 + (x - (T - x)) / (16 (T + 1))

Probabilities are held above a floor after every feature, so a sum of logarithms would give
another result. The order of the arithmetic is CRM114's, to the last bit.

`evidence` has one row for each class. A row has `row` places, of which `count` are in use.
"""

import cython
from cython.cimports.crmpy.native import f64, f64s, index, u32, u32s
from cython.cimports.libc.math import log10

from crmpy.classifiers.scores import SMALLEST

LOWEST = cython.declare(f64, 10 * SMALLEST)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _local(own: f64, total: f64) -> f64:
    return 0.5 + (own - (total - own)) / (16 * (total + 1))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _run(
    evidence: f64s, row: index, count: index, classes: index, floor: f64, p: f64s, ahead: u32s
) -> cython.void:
    at: index
    k: index
    total: f64
    telling: u32 = count
    ahead[count] = count
    for at in range(count - 1, -1, -1):
        differs: u32 = 0
        for k in range(classes):
            differs |= evidence[k * row + at] != (evidence[at] if classes == 2 else 0)
        telling -= (telling - at) & -differs
        ahead[at] = telling
    at = 0
    while at < count:
        total = evidence[at]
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
            # Now a feature whose local probabilities are all 0.5 would not change a single bit.
            at = ahead[at + 1]
        else:
            for k in range(classes):
                p[k] = max(p[k] / total, LOWEST)
            at += 1


def probabilities(
    evidence: f64s, row: index, count: index, classes: index, floor: f64
) -> list[float]:
    result = memoryview(bytearray(8 * classes)).cast("d")
    p: f64s = result
    p[:] = 0.5
    ahead: u32s = memoryview(bytearray(4 * count + 4)).cast("I")
    # A constant lets the C compiler unroll the loops for the usual case.
    if classes == 2:
        _run(evidence, row, count, 2, floor, p, ahead)
    else:
        _run(evidence, row, count, classes, floor, p, ahead)
    return list(result)


def shares(evidence: f64s, row: index, count: index) -> list[float]:
    """What each feature adds to the pR of the first class of two."""
    result = []
    at: index
    for at in range(count):
        total: f64 = evidence[at] + evidence[row + at]
        result.append(log10(_local(evidence[at], total) / _local(evidence[row + at], total)))
    return result
