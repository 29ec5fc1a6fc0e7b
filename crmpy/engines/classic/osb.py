"""Orthogonal sparse bigrams: pairs of tokens, which count for more the closer they stand."""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.native import const_u8p, f32, f64, f64s, i32s, i64, index, u8s, u32

from crmpy.engines.classic import chain
from crmpy.engines.classic.repeats import drop_same_residue
from crmpy.engines.classic.scores import SMALLEST, Scores
from crmpy.settings import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.stores.store import Store

FLOOR = 1000 * SMALLEST
WEIGHT_BY_DISTANCE = cython.declare(bytes, bytes([0, 24, 14, 7, 4]))


def score(
    features: Features, stores: "Sequence[Store]", recipe: Recipe, shares: list[float] | None
) -> Scores:
    total: index = features.count
    if recipe.has("unique"):
        drop_same_residue(features)
    count: index = features.count
    kind: u8s = features.kind
    weights: const_u8p = WEIGHT_BY_DISTANCE
    evidence: f64s = memoryview(bytearray(8 * len(stores) * count + 8)).cast("d")
    documents = [store.documents() for store in stores]
    mean: f32 = max(sum(documents), 1)
    mean /= cython.cast(f32, len(stores))
    hits = []
    k: index
    at: index
    for k, store in enumerate(stores):
        values: i32s = memoryview(store.look_up(features)).cast("i")
        # A class that has learned more texts needs more hits for the same evidence.
        own: f32 = max(documents[k], 1)
        balance: f64 = mean / own
        found: i64 = 0
        for at in range(count):
            weighted: u32 = max(values[at], 0) * cython.cast(u32, weights[kind[at]])
            whole: i64 = cython.cast(i64, weighted * balance)
            evidence[k * count + at] = whole
            found += whole
        hits.append(found)
    if shares is not None:
        shares += chain.shares(evidence, count, count)
    p = [max(each, FLOOR) for each in chain.probabilities(evidence, count, count, len(hits), FLOOR)]
    scale: f64 = 0
    for each in p:
        scale += each
    return Scores(stores, total, [each / scale for each in p], hits, FLOOR)
