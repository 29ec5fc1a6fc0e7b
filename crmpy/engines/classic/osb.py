"""Orthogonal sparse bigrams: pairs of tokens, which count for more the closer they stand."""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.engines.classic.stores.matches import Matches
from cython.cimports.crmpy.native import const_u8p, f32, f64, i64, index, u8p, u32, u32p, u64p

from crmpy.engines.classic import chain
from crmpy.engines.classic.scores import SMALLEST, Scores
from crmpy.settings import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.stores.store import Store

# Both are CRM114's.
FLOOR = cython.declare(f64, 1000 * SMALLEST)
WEIGHT_BY_DISTANCE = cython.declare(bytes, bytes([0, 24, 14, 7, 4]))


def score(
    features: Features,
    stores: "Sequence[Store]",
    recipe: Recipe,
    matches: Matches,
    shares: list[float] | None,
) -> Scores:
    matches.start(features.count, len(stores))
    if recipe.has("unique"):
        _pass_over_repeats(features, matches)
    matches.find(features, stores)
    documents = [store.documents() for store in stores]
    mean: f32 = max(sum(documents), 1)
    mean /= cython.cast(f32, matches.classes)
    hits = []
    k: index
    for k in range(matches.classes):
        # A class that has learned more texts needs more hits for the same evidence.
        own: f32 = max(documents[k], 1)
        hits.append(_weigh(features, matches, k, mean / own))
    if shares is not None:
        shares += chain.shares(matches)
    p: list[float] = chain.probabilities(matches, FLOOR)
    scale: f64 = 0
    each: f64
    for each in p:
        scale += max(each, FLOOR)
    return Scores(stores, features.count, [max(each, FLOOR) / scale for each in p], hits, FLOOR)


@cython.cfunc
@cython.exceptval(check=False)
def _weigh(features: Features, matches: Matches, k: index, balance: f64) -> i64:
    """Fill in one class's evidence, and add it up."""
    weights: const_u8p = WEIGHT_BY_DISTANCE
    classes: index = matches.classes
    found: i64 = 0
    at: index
    for at in range(matches.count):
        weight: u32 = weights[features.kind[matches.places[at]]]
        weighted: u32 = max(matches.values[at * classes + k], 0) * weight
        whole: i64 = cython.cast(i64, weighted * balance)
        matches.evidence[at * classes + k] = whole
        found += whole
    return found


@cython.cfunc
def _pass_over_repeats(features: Features, matches: Matches) -> None:
    """Count only the first feature of each h1 mod 524,287: what `unique` means to OSB's scoring."""
    # Pointers, since after each store of a byte the compiler would load a view's address again.
    h1: u64p = cython.address(features.h1[0])
    counted: u8p = cython.address(matches.counted[0])
    residues: u32p = cython.address(matches.places[0])  # Not yet in use.
    modulus: u32 = (1 << 19) - 1
    one: u32 = 1
    at: index
    for at in range(features.count):
        # Since 2^19 leaves 1, this is the remainder, in steps that a vector unit can take.
        folded: u32 = (cython.cast(u32, h1[at]) & modulus) + (cython.cast(u32, h1[at]) >> 19)
        residues[at] = folded + (folded + one >> 19) & modulus
    bit_for_each_residue = bytearray(1 << 16)
    seen = cython.cast(u32p, cython.cast("char *", bit_for_each_residue))
    for at in range(features.count):
        residue: u32 = residues[at]
        before: u32 = seen[residue >> 5]
        after: u32 = before | one << (residue & 31)
        seen[residue >> 5] = after
        counted[at] = before != after
