"""Orthogonal sparse bigrams: pairs of tokens, which count for more the closer they stand."""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.engines.classic.stores.matches import Matches
from cython.cimports.crmpy.native import (
    const_u8p,
    f32,
    f64,
    f64s,
    i32s,
    i64,
    index,
    u8,
    u8p,
    u8s,
    u32,
    u32s,
    u64,
)

from crmpy.engines.classic import chain
from crmpy.engines.classic.scores import SMALLEST, Scores
from crmpy.settings import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.stores.store import Store

# Both are CRM114's.
FLOOR = 1000 * SMALLEST
WEIGHT_BY_DISTANCE = cython.declare(bytes, bytes([0, 24, 14, 7, 4]))


def score(
    features: Features,
    stores: "Sequence[Store]",
    recipe: Recipe,
    matches: Matches,
    shares: list[float] | None,
) -> Scores:
    total: index = features.count
    if recipe.has("unique"):
        _drop_same_residue(features)
    matches.find(features, stores)
    kind: u8s = features.kind
    weights: const_u8p = WEIGHT_BY_DISTANCE
    places: u32s = matches.places
    values: i32s = matches.values
    evidence: f64s = matches.evidence
    classes: index = matches.classes
    documents = [store.documents() for store in stores]
    mean: f32 = max(sum(documents), 1)
    mean /= cython.cast(f32, classes)
    hits = []
    k: index
    at: index
    for k in range(classes):
        # A class that has learned more texts needs more hits for the same evidence.
        own: f32 = max(documents[k], 1)
        balance: f64 = mean / own
        found: i64 = 0
        for at in range(matches.count):
            weight: u32 = weights[kind[places[at]]]
            weighted: u32 = max(values[at * classes + k], 0) * weight
            whole: i64 = cython.cast(i64, weighted * balance)
            evidence[at * classes + k] = whole
            found += whole
        hits.append(found)
    if shares is not None:
        shares += chain.shares(matches)
    p = [max(each, FLOOR) for each in chain.probabilities(matches, FLOOR)]
    scale: f64 = 0
    for each in p:
        scale += each
    return Scores(stores, total, [each / scale for each in p], hits, FLOOR)


@cython.cfunc
def _drop_same_residue(features: Features) -> None:
    """Keep the first feature of each h1 mod 524,287: what `unique` means to OSB's scoring."""
    # Pointers, since after each store of a byte the compiler would load a view's address again.
    h1 = cython.address(features.h1[0])
    h2 = cython.address(features.h2[0])
    kind: u8p = cython.address(features.kind[0])
    bit_for_each_residue = bytearray(1 << 16)
    seen: u8p = bit_for_each_residue
    bit_at: const_u8p = b"\x01\x02\x04\x08\x10\x20\x40\x80"
    modulus: u32 = 524287
    kept: index = 0
    at: index
    for at in range(features.count):
        first: u64 = h1[at]
        second: u64 = h2[at]
        distance: u8 = kind[at]
        residue: u32 = cython.cast(u32, first) % modulus
        before: u8 = seen[residue >> 3]
        after: u8 = before | bit_at[residue & 7]
        seen[residue >> 3] = after
        h1[kept], h2[kept], kind[kept] = first, second, distance
        kept += before < after
    features.count = kept
