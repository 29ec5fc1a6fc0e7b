"""OSBF (Fidelis Assis): OSB's pairs, each trusted as far as it tells the classes apart.

With y and z a feature's counts in the classes where it is rarest and commonest, scaled to the
same number of texts, and t = y + z, its confidence is

    cf = (((z - y)^2 + y z - 0.25 / t) / t^2)^10 / (1 + 8 / (t W))

Which steps are in single precision is as in CRM114, since that shows in the result.
"""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.native import f32, f32s, f64, f64s, i32s, i64, index, u8s, u32s
from cython.cimports.libc.math import log10, pow

from crmpy.engines.classic.repeats import drop_repeats
from crmpy.engines.classic.scores import SMALLEST, OsbfScores
from crmpy.settings import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.stores.matches import Matches
    from crmpy.engines.classic.stores.store import Store

FLOOR = cython.declare(f64, 10 * SMALLEST)
# W, for each distance d: (6 - d) to the power of itself.
WEIGHTS = (3125, 256, 27, 4)
# The confidences for counts below this are kept as they are worked out. 0 is not yet known.
SMALL = cython.declare(index, 64)
_CONFIDENCES = memoryview(bytearray(4 * 4 * SMALL * SMALL)).cast("f")


@cython.cfunc
def _confidence(y: i64, z: i64, distance: index) -> f32:
    t: f32 = y + z
    spread: f32 = (z - y) * (z - y) + y * z
    square: f32 = (y + z) * (y + z)
    weighted: f32 = (y + z) * cython.cast(i64, WEIGHTS[distance - 1])
    gain: f32 = (spread - cython.cast(f32, 0.25) / t) / square
    doubt: f32 = cython.cast(f32, 8) / weighted
    return pow(gain, 10) / (1.0 + doubt)


@cython.cfunc
@cython.inline
def _chain(
    values: i32s,
    features: Features,
    classes: index,
    texts: f64s,
    p: f64s,
    shares: list[float] | None,
) -> None:
    count: index = features.count
    kind: u8s = features.kind
    remembered: f32s = _CONFIDENCES
    known: u32s = memoryview(bytearray(4 * count + 4)).cast("I")
    telling: index = 0
    at: index
    k: index
    for at in range(count):
        anywhere: index = 0
        for k in range(classes):
            anywhere |= values[k * count + at]
        known[telling] = at
        telling += anywhere != 0
    place: index
    for place in range(telling):
        at = known[place]
        lowest: f32 = 1
        highest: f32 = 0
        rarest: index = 0
        commonest: index = 0
        for k in range(classes):
            rate: f32 = values[k * count + at] / texts[k]
            rarest += (k - rarest) * (rate <= lowest)
            commonest += (k - commonest) * (rate >= highest)
            lowest = min(lowest, rate)
            highest = max(highest, rate)
        if highest - lowest < 1e-6:
            continue
        # The count from the class with fewer texts is scaled up. The other's factor is 1.
        most: f32 = max(texts[rarest], texts[commonest])
        scale_y: f32 = most / cython.cast(f32, texts[rarest])
        scale_z: f32 = most / cython.cast(f32, texts[commonest])
        y: i64 = cython.cast(i64, values[rarest * count + at] * scale_y)
        z: i64 = cython.cast(i64, values[commonest * count + at] * scale_z)
        confidence: f32
        if y | z < SMALL:
            entry: index = ((kind[at] - 1) * SMALL + y) * SMALL + z
            if remembered[entry] == 0:
                remembered[entry] = _confidence(y, z, kind[at])
            confidence = remembered[entry]
        else:
            confidence = _confidence(y, z, kind[at])
        before: f64 = 0 if shares is None else log10(p[0]) - log10(p[1])
        total: f64 = 0
        for k in range(classes):
            local: f64 = 0.5 + confidence * (values[k * count + at] / texts[k] - 0.5)
            p[k] = max(p[k] * local, FLOOR)
            total += p[k]
        for k in range(classes):
            p[k] /= total
        if shares is not None:
            shares[at] = log10(p[0]) - log10(p[1]) - before


def score(
    features: Features,
    stores: "Sequence[Store]",
    recipe: Recipe,
    matches: "Matches",
    shares: list[float] | None,
) -> OsbfScores:
    total: index = features.count
    drop_repeats(features)
    count: index = features.count
    classes: index = len(stores)
    rows = bytearray().join([store.look_up(features) for store in stores])
    values: i32s = memoryview(rows).cast("i")
    documents = [min(max(store.documents(), 1), 0xFFFF) for store in stores]
    texts: f64s = memoryview(bytearray(8 * classes)).cast("d")
    p: f64s = memoryview(bytearray(8 * classes)).cast("d")
    hits, known = [], []
    k: index
    at: index
    for k in range(classes):
        texts[k] = documents[k]
        p[k] = documents[k] / sum(documents)
        found: i64 = 0
        present: index = 0
        for at in range(k * count, (k + 1) * count):
            found += values[at]
            present += values[at] != 0
        hits.append(found)
        known.append(present)
    if shares is not None:
        shares += [0.0] * count
    # A constant lets the C compiler unroll the loops for the usual case.
    if classes == 2:
        _chain(values, features, 2, texts, p, shares)
    else:
        _chain(values, features, classes, texts, p, shares)
    scores = OsbfScores(stores, total, [p[k] for k in range(classes)], hits, FLOOR)
    scores.known = known
    return scores
