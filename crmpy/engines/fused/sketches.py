"""Sketches: short codes of whole messages, which hold no text and agree as much as they overlap.

A sketch is a one-permutation MinHash (Li, Owen and Zhang, 2012). Each feature falls in one of 128
bins, and a bin keeps eight bits of its least key, or 0 if it is empty. The share of the bins in
which two sketches agree estimates the Jaccard index of the messages' features.
"""

import cython
from cython.cimports.crmpy.native import const_u8p, const_u8s, f64, index, u8, u8s, u32, u32s, u64s

SKETCH_BYTES = 128
BINS = cython.declare(index, SKETCH_BYTES)


def sketch_of(keys: u64s, ends: u32s, views: tuple[int, ...]) -> bytes:
    """Of a message's features in these views."""
    least: u32s = memoryview(bytearray(b"\xff" * 4 * BINS)).cast("I")
    view: index
    at: index
    for view in views:
        for at in range(ends[view], ends[view + 1]):
            number: index = keys[at] >> 16 & 127
            least[number] = min(least[number], cython.cast(u32, keys[at] >> 32))
    sketch = bytearray(BINS)
    bins: u8s = sketch
    for at in range(BINS):
        bins[at] = 1 + least[at] % 255 if least[at] != cython.cast(u32, 0xFFFFFFFF) else 0
    return bytes(sketch)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _likeness(one: const_u8p, other: const_u8p) -> f64:
    """A few bins more are counted than are used, so that next to nothing resembles nothing."""
    same: u8 = 0
    empty: u8 = 0
    at: index
    for at in range(128):
        same += one[at] == other[at]
        empty += (one[at] | other[at]) == 0
    return (same - empty) / max(128.0 - empty, 16.0)


def alike(sketch: bytes, sketches: const_u8s, least: f64) -> list[int]:
    """Which of the sketches, laid end to end, are at least this much like the first."""
    if len(sketch) != BINS:
        return []
    found: list[int] = []
    at: index
    for at in range(len(sketches) // BINS):
        if _likeness(sketch, cython.address(sketches[at * BINS])) >= least:
            found.append(at)
    return found


def nearest(sketch: bytes, sketches: const_u8s, skipped: index = -1) -> tuple[float, int]:
    """The greatest likeness among the sketches, and which one has it (-1 if none is like it)."""
    wanted: const_u8p = sketch
    best: f64 = 0
    found: index = -1
    at: index
    for at in range(len(sketches) // BINS):
        likeness: f64 = _likeness(wanted, cython.address(sketches[at * BINS]))
        if likeness > best and at != skipped:
            best, found = likeness, at
    return best, found
