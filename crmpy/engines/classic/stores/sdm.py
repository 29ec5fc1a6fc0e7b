"""One class's feature counts in a sparse distributed memory, for osb and markovian.

After the image's header come two 64-bit totals, documents and features, and then 16-bit counters.
A feature counts in one location of each bank. Other features can only add to those, so the least
of them is its count. Nothing is groomed, and refuting a text undoes learning it exactly.
"""

import cython
from cython.cimports.crmpy.engines.banks import Banks
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.hamming.words import draw
from cython.cimports.crmpy.native import (
    const_u16s,
    const_u64s,
    i32s,
    index,
    prefetch,
    u16s,
    u32s,
    u64s,
)

from crmpy.errors import DatabaseError

TOTALS_BYTES = 16
BUCKET_BYTES = 12

BANKS = cython.declare(index, 4)
AHEAD = cython.declare(index, 32)
LIMIT = cython.declare(index, 0xFFFF)


def blank_counts(buckets: int) -> bytearray:
    """An empty store in the space that this many of CRM114's buckets take."""
    size = buckets * BUCKET_BYTES
    return bytearray(TOTALS_BYTES + size - size % (2 * BANKS))


@cython.final
@cython.cclass
class SdmCounts:
    name = cython.declare(str, visibility="readonly")
    _image: memoryview
    _totals: const_u64s
    _counters: const_u16s
    _banks: Banks

    def __init__(self, name: str, image: memoryview) -> None:
        if len(image) <= TOTALS_BYTES or (len(image) - TOTALS_BYTES) % (2 * BANKS):
            raise DatabaseError(f"{name}: its size does not fit an sdm store")
        self.name = name
        self._image = image
        self._totals = image[:TOTALS_BYTES].cast("Q")
        self._counters = image[TOTALS_BYTES:].cast("H")
        self._banks = Banks(BANKS, len(self._counters))

    @cython.cfunc
    def _activate(self, features: Features) -> u32s:
        places: u32s = memoryview(bytearray(4 * features.count + 4)).cast("I")
        at: index
        for at in range(features.count):
            places[at] = draw(features.h1[at] + (features.h2[at] << 32), 0) >> 32
        self._banks.activate(places, features.count)
        return self._banks.locations

    def look_up(self, features: Features) -> bytearray:
        found = bytearray(4 * features.count)
        if not features.count:
            return found
        counts: i32s = memoryview(found).cast("i")
        locations: u32s = self._activate(features)
        counters: const_u16s = self._counters
        at: index
        for at in range(features.count):
            counts[at] = _least(counters, locations, at, features.count)
        return found

    def learn(self, features: Features, step: index) -> None:
        totals: u64s = self._image[:TOTALS_BYTES].cast("Q")
        counters: u16s = self._image[TOTALS_BYTES:].cast("H")
        locations: u32s = self._activate(features)
        at: index
        entry: index
        for at in range(features.count):
            # Refuting an unknown feature would take from those that share its locations.
            if _least(self._counters, locations, at, features.count) + step < 0:
                continue
            totals[1] += step
            for entry in range(BANKS * at, BANKS * (at + 1)):
                counters[locations[entry]] = min(counters[locations[entry]] + step, LIMIT)
        if step > 0 or totals[0]:
            totals[0] += step

    def documents(self) -> int:
        return int(self._totals[0]) or 1

    def total(self) -> float:
        return float(self._totals[1])

    def fullness(self) -> float:
        used: index = 0
        at: index
        for at in range(len(self._counters)):
            used += self._counters[at] != 0
        return float(used) / len(self._counters)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _least(counters: const_u16s, locations: u32s, feature: index, features: index) -> index:
    least: index = LIMIT
    later: index = BANKS * min(feature + AHEAD, features - 1)
    bank: index
    for bank in range(BANKS):
        prefetch(cython.address(counters[locations[later + bank]]))
        least = min(least, counters[locations[BANKS * feature + bank]])
    return least
