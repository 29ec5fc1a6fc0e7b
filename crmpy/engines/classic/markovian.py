"""Markovian: phrases of up to five tokens, with gaps. Each further token counts fourfold."""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.engines.classic.stores.matches import Matches
from cython.cimports.crmpy.native import const_u8p, f64s, i32s, i64, index, u8s, u32s

from crmpy.engines.classic import chain
from crmpy.engines.classic.scores import SMALLEST, Scores
from crmpy.settings import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from crmpy.engines.classic.stores.store import Store

FLOOR = 10 * SMALLEST  # CRM114's.
_SHIFTS = cython.declare(bytes, bytes([2 * kind.bit_count() for kind in range(256)]))


def score(
    features: Features,
    stores: "Sequence[Store]",
    recipe: Recipe,
    matches: Matches,
    shares: list[float] | None,
) -> Scores:
    hits = [0] * len(stores)
    total = _weigh(features, stores, recipe, matches, hits, set())
    if shares is not None:
        shares += chain.shares(matches)
    return Scores(stores, total, chain.probabilities(matches, FLOOR), hits, FLOOR)


def score_in_parts(
    parts: "Iterable[Features]", stores: "Sequence[Store]", recipe: Recipe, matches: Matches
) -> Scores:
    """One text, whose features come a batch of whole tokens at a time."""
    p, hits, total = [0.5] * len(stores), [0] * len(stores), 0
    seen: set[int] = set()
    for features in parts:
        total += _weigh(features, stores, recipe, matches, hits, seen)
        p = chain.carried_on(p, matches, FLOOR)
    return Scores(stores, total, p, hits, FLOOR)


@cython.cfunc
def _weigh(
    features: Features,
    stores: "Sequence[Store]",
    recipe: Recipe,
    matches: Matches,
    hits: list[int],
    seen: set[int],
) -> index:
    """Fill in the evidence, add it to `hits`, and return how many features CRM114 would count."""
    matches.start(features.count, len(stores))
    matches.find(features, stores)
    kind: u8s = features.kind
    shifts: const_u8p = _SHIFTS
    places: u32s = matches.places
    values: i32s = matches.values
    evidence: f64s = matches.evidence
    classes: index = matches.classes
    k: index
    at: index
    for k in range(classes):
        found: i64 = 0
        for at in range(matches.count):
            value: i64 = max(values[at * classes + k], 0)
            weighted: i64 = value << shifts[kind[places[at]]]
            evidence[at * classes + k] = weighted
            found += weighted
        hits[k] += found
    if recipe.has("unique") or not recipe.has("microgroom"):
        return _thin_out(features, recipe, matches, hits, seen)
    return features.count


@cython.cfunc
def _thin_out(
    features: Features, recipe: Recipe, matches: Matches, hits: list[int], seen: set[int]
) -> index:
    """Drop the features that CRM114 passes over, and return how many it would have counted.

    With `unique`, those are repeats of a match, whose keys gather in `seen`. Without `microgroom`,
    they are the phrases of a token that has no count itself.
    """
    places: u32s = matches.places
    evidence: f64s = matches.evidence
    classes: index = matches.classes
    unique: cython.bint = recipe.has("unique")
    trusts_tokens: cython.bint = not recipe.has("microgroom")
    passing_over: cython.bint = False
    counted: index = 0
    matches_read: index = 0
    matches_kept: index = 0
    at: index
    k: index
    for at in range(features.count):
        is_match: cython.bint = places[matches_read] == at
        row: index = matches_read * classes
        matches_read += is_match
        matches.counted[at] = False
        if features.kind[at] and passing_over:
            for k in range(classes * is_match):
                hits[k] -= cython.cast(i64, evidence[row + k])
            continue
        passing_over = False
        counted += 1
        if unique and is_match:
            if (key := features.h1[at] | features.h2[at] << 32) in seen:
                continue
            seen.add(key)
        matches.counted[at] = True
        passing_over = trusts_tokens and not features.kind[at]
        if is_match:
            for k in range(classes):
                passing_over &= evidence[row + k] == 0
                evidence[matches_kept * classes + k] = evidence[row + k]
            places[matches_kept] = at
            matches_kept += 1
    places[matches_kept] = features.count
    matches.count = matches_kept
    return counted
