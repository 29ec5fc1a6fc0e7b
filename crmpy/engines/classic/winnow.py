"""Winnow (Littlestone): a class's score is the sum of its weights for the text's OSB pairs."""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.native import f32, f32s, f64, i32, i32s, index

from crmpy.engines.classic.repeats import drop_repeats, sort_unique
from crmpy.engines.classic.scores import SMALLEST, WinnowScores
from crmpy.settings import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.stores.matches import Matches
    from crmpy.engines.classic.stores.store import Store

# The bits of three weights. An unknown feature has the weight 1.
ONE = cython.declare(i32, 0x3F800000)
TWO = cython.declare(i32, 0x40000000)
LARGEST = cython.declare(i32, 0x7F7FFFFF)
# Doubles add singles without rounding while the sum is under 2^29 times the least of them.
EXACT = cython.declare(f64, 2.0**28)


def score(
    features: Features,
    stores: "Sequence[Store]",
    recipe: Recipe,
    matches: "Matches",
    shares: list[float] | None,
) -> WinnowScores:
    return _score(features, stores, shares, LARGEST)


def score_capped(
    features: Features,
    stores: "Sequence[Store]",
    recipe: Recipe,
    matches: "Matches",
    shares: list[float] | None,
) -> WinnowScores:
    """No weight counts for more than 2.

    Weights grow exponentially, so in CRM114's plain sums a few common features outvote the rest.
    """
    return _score(features, stores, shares, TWO)


def _score(
    features: Features, stores: "Sequence[Store]", shares: list[float] | None, cap: i32
) -> WinnowScores:
    drop_repeats(features)
    rows = [store.look_up(features) for store in stores]
    sums, hits, exact = zip(*[_add_up(row, cap) for row in rows], strict=True)
    if not all(exact):
        # Only now does the order matter, and CRM114 adds in the order of the keys.
        sort_unique(features)
        rows = [store.look_up(features) for store in stores]
        sums, hits, exact = zip(*[_add_up(row, cap) for row in rows], strict=True)
    scores = WinnowScores(stores, features.count, list(sums), list(hits), 10 * SMALLEST)
    if shares is not None:
        good, spam = (memoryview(row).cast("f") for row in rows)
        gap = sums[0] - sums[1]
        scale = scores.pr() / gap if gap else 1 / sums[0]
        shares += [(one - other) * scale for one, other in zip(good, spam, strict=True)]
    return scores


def _add_up(row: bytearray, cap: i32) -> tuple[float, int, bool]:
    """Fill in the unknown weights. Return the sum, how many were known, and if it is exact."""
    bits: i32s = memoryview(row).cast("i")
    weights: f32s = memoryview(row).cast("f")
    known: index = 0
    at: index
    for at in range(len(bits)):
        unknown: i32 = bits[at] >> 31
        known += 1 + unknown
        bits[at] = min(bits[at] & ~unknown | ONE & unknown, cap)
    total: f64 = 0
    least: f32 = 1
    for at in range(len(weights)):
        total += weights[at]
        least = min(least, weights[at])
    return max(total, 1.0), known, total < EXACT * least
