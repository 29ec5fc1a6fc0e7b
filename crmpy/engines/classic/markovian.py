"""Markovian: phrases of up to five tokens, with gaps. Each further token counts fourfold."""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.native import f64s, i32s, i64, index, u8s

from crmpy.engines.classic import chain
from crmpy.engines.classic.repeats import first_occurrences
from crmpy.engines.classic.scores import SMALLEST, Scores
from crmpy.settings import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.stores.store import Store

FLOOR = 10 * SMALLEST
_SHIFTS = bytearray(2 * kind.bit_count() for kind in range(256))


def score(
    features: Features, stores: "Sequence[Store]", recipe: Recipe, shares: list[float] | None
) -> Scores:
    row: index = features.count
    kind: u8s = features.kind
    shifts: u8s = _SHIFTS
    evidence: f64s = memoryview(bytearray(8 * len(stores) * row + 8)).cast("d")
    known: u8s = bytearray(row)
    hits = []
    k: index
    at: index
    for k, store in enumerate(stores):
        values: i32s = memoryview(store.look_up(features)).cast("i")
        found: i64 = 0
        for at in range(row):
            weighted: i64 = cython.cast(i64, max(values[at], 0)) << shifts[kind[at]]
            evidence[k * row + at] = weighted
            known[at] |= (values[at] >= 0) | (values[at] > 0) << 1
            found += weighted
        hits.append(found)
    total = row
    if recipe.has("unique") or not recipe.has("microgroom"):
        total = _thin_out(features, evidence, known, hits, recipe)
    if shares is not None:
        shares += chain.shares(evidence, row, features.count)
    p = chain.probabilities(evidence, row, features.count, len(stores), FLOOR)
    return Scores(stores, total, p, hits, FLOOR)


@cython.cfunc
def _thin_out(
    features: Features, evidence: f64s, known: u8s, hits: list[int], recipe: Recipe
) -> index:
    """Drop the features that CRM114 passes over, and return how many it would have counted.

    With `unique`, those are repeats of a feature that has a bucket (bit 0 of `known`). Without
    `microgroom`, they are the phrases of a token that has no count itself (bit 1).
    """
    row: index = features.count
    classes: index = len(hits)
    unique: cython.bint = recipe.has("unique")
    trusts_tokens: cython.bint = not recipe.has("microgroom")
    first: i32s = first_occurrences(features) if unique else memoryview(bytearray(4)).cast("i")
    seen: u8s = bytearray(row)
    passing_over: cython.bint = False
    counted: index = 0
    kept: index = 0
    at: index
    k: index
    for at in range(row):
        if features.kind[at] and passing_over:
            if known[at] & 2:
                for k in range(classes):
                    hits[k] -= cython.cast(i64, evidence[k * row + at])
            continue
        passing_over = False
        counted += 1
        if unique and known[at]:
            if seen[first[at]]:
                continue
            seen[first[at]] = 1
        passing_over = trusts_tokens and not features.kind[at] and not known[at] & 2
        for k in range(classes):
            evidence[k * row + kept] = evidence[k * row + at]
        features.h1[kept] = features.h1[at]
        features.h2[kept] = features.h2[at]
        features.kind[kept] = features.kind[at]
        kept += 1
    features.count = kept
    return counted
