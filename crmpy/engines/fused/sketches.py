"""Sketches: short codes of whole messages, which hold no text and agree as much as they overlap.

A sketch is a one-permutation MinHash (Li, Owen and Zhang, 2012). Each feature falls in one bin,
and a bin keeps a byte of its least key, or 0 if it is empty. The share of the bins in which two
sketches agree estimates the Jaccard index of the messages' features.
"""

import cython
from cython.cimports.crmpy.native import const_u8p, const_u8s, f64, index, u8, u8p, u32, u32s, u64s
from cython.cimports.libc.string import memset

# A sketch is one block or two. The matches in a block can be counted in a byte, 16 at a time.
BLOCK = cython.declare(index, 128)
EMPTY = cython.declare(u32, 0xFFFFFFFF)


def sketch_of(keys: u64s, ends: u32s, views: tuple[int, ...], size: index) -> bytes:
    """Of a message's features in these views, in 128 or 256 bytes."""
    buffer = bytearray(4 * size)
    bins: u8p = buffer
    least = cython.cast("unsigned int *", bins)
    memset(bins, 0xFF, 4 * size)
    view: index
    at: index
    for view in views:
        for at in range(ends[view], ends[view + 1]):
            number: index = keys[at] >> 16 & size - 1
            least[number] = min(least[number], cython.cast(u32, keys[at] >> 32))
    for at in range(size):
        bins[at] = 1 + least[at] % 255 if least[at] != EMPTY else 0
    sketch: bytes = bins[:size]
    return sketch


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _likeness(one: const_u8p, other: const_u8p, size: index) -> f64:
    """At least four bins count as used, so that next to nothing resembles nothing much."""
    matched: index = 0
    used: index = size
    block: index
    at: index
    for block in range(size // BLOCK):
        same: u8 = 0
        empty: u8 = 0
        for at in range(128):
            same += one[128 * block + at] == other[128 * block + at]
            empty += (one[128 * block + at] | other[128 * block + at]) == 0
        matched += same - empty
        used -= empty
    return matched / cython.cast(f64, max(used, 4))


def alike(sketch: bytes, sketches: const_u8s, least: f64) -> list[int]:
    """Which of the sketches, laid end to end, are at least this much like the first."""
    size: index = len(sketch)
    found: list[int] = []
    at: index
    for at in range(len(sketches) // size if size else 0):
        if _likeness(sketch, cython.address(sketches[at * size]), size) >= least:
            found.append(at)
    return found


def nearest(sketch: bytes, sketches: const_u8s, newest: index, enough: f64) -> tuple[float, int]:
    """The greatest likeness among the sketches, and which one has it.

    The search goes back from number `newest`, and ends at a likeness that is `enough`.
    """
    wanted: const_u8p = sketch
    size: index = len(sketch)
    count: index = len(sketches) // size
    best: f64 = 0
    found: index = 0
    at: index = min(newest, count - 1)
    for _ in range(count):
        likeness: f64 = _likeness(wanted, cython.address(sketches[at * size]), size)
        if likeness > best:
            best, found = likeness, at
            if best >= enough:
                break
        at = (at or count) - 1
    return best, found
