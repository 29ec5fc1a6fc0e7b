"""The counts and weights of `fused` in a sparse distributed memory.

A location is three 16-bit numbers: a spam count, a ham count and a signed weight. A feature is
written to one location in each bank. Other features can only add to its counts, so it reads the
least of them. Their weights are of either sign, so it reads the mean.
"""

import cython
from cython.cimports.crmpy.engines.banks import Banks
from cython.cimports.crmpy.engines.fused.stores.tally import Tallies, TallyStore
from cython.cimports.crmpy.native import (
    const_u16s,
    f32,
    i16,
    index,
    prefetch,
    u16s,
    u32s,
    u64s,
)
from cython.cimports.libc.math import floor

from crmpy.errors import DatabaseError

BUCKET_BYTES = 8

# Four banks rank mail only a few percent better at the default size, and fill up twice as fast.
BANKS = cython.declare(index, 2)
AHEAD = cython.declare(index, 24)
SPAM = cython.declare(index, 0)
HAM = cython.declare(index, 1)
WEIGHT = cython.declare(index, 2)
FIELDS = cython.declare(index, 3)
WEIGHT_UNITS = cython.declare(f32, 8192)


def size_for(buckets: int) -> int:
    """The bytes of a store in the space that this many buckets take."""
    return buckets * BUCKET_BYTES


@cython.final
@cython.cclass
class SdmTallies(TallyStore):
    _buffer: memoryview
    _fields: const_u16s
    _banks: Banks

    def __init__(self, buffer: memoryview) -> None:
        if len(buffer) < 2 * FIELDS * BANKS or len(buffer) % BUCKET_BYTES:
            raise DatabaseError("its size does not fit an sdm store")
        self._buffer = self._fields = buffer.cast("H")
        self._banks = Banks(BANKS, len(self._fields) // FIELDS)

    @cython.cfunc
    def _activate(self, tallies: Tallies) -> u32s:
        self._banks.activate(tallies.place, tallies.count)
        return self._banks.locations

    @cython.ccall
    def locate(self, keys: u64s, tallies: Tallies, create: cython.bint) -> None:
        at: index
        for at in range(tallies.count):
            tallies.place[at] = keys[at] >> 32

    @cython.ccall
    def read(self, tallies: Tallies) -> None:
        locations: u32s = self._activate(tallies)
        fields: const_u16s = self._fields
        last: index = tallies.count - 1
        at: index
        bank: index
        for at in range(tallies.count):
            spam: index = 0xFFFF
            ham: index = 0xFFFF
            weight: index = 0
            later: index = BANKS * min(at + AHEAD, last)
            for bank in range(BANKS):
                prefetch(cython.address(fields[FIELDS * locations[later + bank]]))
                start: index = FIELDS * locations[BANKS * at + bank]
                spam = min(spam, fields[start + SPAM])
                ham = min(ham, fields[start + HAM])
                weight += cython.cast(i16, fields[start + WEIGHT])
            tallies.spam[at] = spam
            tallies.ham[at] = ham
            # With no count the feature is unknown, and any weight is its neighbours'.
            tallies.weight[at] = weight / (BANKS * WEIGHT_UNITS) if spam or ham else 0

    @cython.ccall
    def tally(self, tallies: Tallies, spam: cython.bint, step: index) -> None:
        locations: u32s = self._activate(tallies)
        fields: u16s = self._buffer
        column: index = SPAM if spam else HAM
        entry: index
        for entry in range(BANKS * tallies.count):
            at: index = FIELDS * locations[entry] + column
            fields[at] = max(0, min(fields[at] + step, 0xFFFF))

    @cython.ccall
    def adjust(self, tallies: Tallies, step: f32) -> None:
        locations: u32s = self._activate(tallies)
        fields: u16s = self._buffer
        at: index
        entry: index
        for at in range(tallies.count):
            wanted: f32 = step * tallies.value[at] * WEIGHT_UNITS
            change: index = cython.cast(index, floor(max(-65535.0, min(wanted, 65535.0)) + 0.5))
            for entry in range(BANKS * at, BANKS * (at + 1)):
                field: index = FIELDS * locations[entry] + WEIGHT
                fields[field] = max(-32767, min(cython.cast(i16, fields[field]) + change, 32767))

    @cython.ccall
    def halve(self, spam: cython.bint) -> None:
        fields: u16s = self._buffer
        column: index = SPAM if spam else HAM
        at: index
        for at in range(BANKS * self._banks.size):
            fields[FIELDS * at + column] >>= 1

    def fullness(self) -> float:
        used: index = 0
        at: index
        for at in range(BANKS * self._banks.size):
            used += self._fields[FIELDS * at + SPAM] | self._fields[FIELDS * at + HAM] != 0
        return float(used) / (BANKS * self._banks.size)


def open_store(buffer: memoryview) -> TallyStore:
    return SdmTallies(buffer)
