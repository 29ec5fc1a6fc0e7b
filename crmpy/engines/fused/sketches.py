"""Sketches: short codes of whole messages, which hold no text and agree as much as they overlap.

A sketch is a one-permutation MinHash (Li, Owen and Zhang, 2012). Each feature falls in one bin,
and a bin keeps a byte of its least key, or 0 if it is empty. The share of the bins in which two
sketches agree estimates the Jaccard index of the messages' features.
"""

import cython
from cython.cimports.crmpy.native import const_u8p, const_u8s, f64, index, u8, u8s, u32, u32s, u64s
from cython.cimports.libc.math import ceil
from cython.cimports.libc.string import memcpy, memset

NO_KEY = cython.declare(u32, 0xFFFFFFFF)
# No bin has this value, so an empty bin that is given it matches nothing.
UNMATCHED = cython.declare(u8, 255)
# So that next to nothing resembles nothing much.
FEWEST_USED = cython.declare(index, 4)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _bins() -> index:
    """A constant by which the C compiler can unroll a loop."""
    return 128


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _matches(probe: const_u8p, other: const_u8p) -> u8:
    """Counted in a byte, so 16 at a time."""
    same: u8 = 0
    at: index
    for at in range(_bins()):
        same += probe[at] == other[at]
    return same


SKETCH_BYTES = _bins()


class Sketch:
    """That of one message at a time, from its features in `views`.

    A likeness is reckoned as if `more_bins` were in use too, and did not agree.
    """

    def __init__(self, views: tuple[int, ...], more_bins: index = 0) -> None:
        self._more_bins = more_bins
        self._views = views
        self.bins: u8s = bytearray(_bins())
        self._probe: u8s = bytearray(_bins())
        self._least: u32s = memoryview(bytearray(4 * _bins())).cast("I")

    def draw(self, keys: u64s, ends: u32s) -> None:
        least = cython.address(self._least[0])
        memset(least, 0xFF, 4 * _bins())
        view: index
        at: index
        for view in self._views:
            for at in range(ends[view], ends[view + 1]):
                number: index = keys[at] >> 16 & _bins() - 1
                least[number] = min(least[number], cython.cast(u32, keys[at] >> 32))
        bins = cython.address(self.bins[0])
        for at in range(_bins()):
            bins[at] = (1 + ((least[at] & 0xFFFF) * 254 >> 16)) * (least[at] != NO_KEY)
        self._prepare()

    def code(self) -> bytes:
        code: bytes = cython.cast(const_u8p, cython.address(self.bins[0]))[: _bins()]
        return code

    def take(self, code: bytes) -> None:
        """Become the sketch that had this `code`."""
        if len(code) != _bins():
            raise ValueError(f"a sketch has {_bins()} bytes, not {len(code)}")
        memcpy(cython.address(self.bins[0]), cython.cast(const_u8p, code), _bins())
        self._prepare()

    def _prepare(self) -> cython.void:
        bins, probe = cython.address(self.bins[0]), cython.address(self._probe[0])
        unmatched: u8 = UNMATCHED
        used: u8 = 0
        at: index
        for at in range(_bins()):
            probe[at] = bins[at] | unmatched * (bins[at] == 0)
            used += bins[at] != 0
        self._used: index = used

    def _fewest_matches(self, likeness: f64) -> index:
        """A sketch with fewer cannot be this alike, which is quicker to tell."""
        return max(cython.cast(index, ceil(likeness * (self._used + self._more_bins))), 1)

    def _likeness(self, other: const_u8p) -> f64:
        probe = cython.address(self._probe[0])
        either: u8 = 0
        at: index
        for at in range(_bins()):
            either += (probe[at] != UNMATCHED) | (other[at] != 0)
        return _matches(probe, other) / cython.cast(f64, max(either + self._more_bins, FEWEST_USED))

    def alike(self, sketches: const_u8s, least: f64) -> list[int]:
        """Which of the sketches, laid end to end, are at least this much like this one."""
        found: list[int] = []
        probe = cython.address(self._probe[0])
        fewest: index = self._fewest_matches(least)
        at: index
        for at in range(len(sketches) // _bins()):
            other = cython.address(sketches[at * _bins()])
            if _matches(probe, other) >= fewest and self._likeness(other) >= least:
                found.append(at)
        return found

    def nearest(self, sketches: const_u8s, count: index, newest: index, enough: f64) -> f64:
        """The greatest likeness among the first `count` sketches.

        The search goes back from number `newest`, and ends at a likeness that is `enough`.
        """
        count = min(count, len(sketches) // _bins()) if self._used else 0
        best: f64 = 0
        at: index = min(newest, count - 1)
        probe = cython.address(self._probe[0])
        fewest: index = 1
        for _ in range(count):
            other = cython.address(sketches[at * _bins()])
            if _matches(probe, other) >= fewest:
                best = max(best, self._likeness(other))
                fewest = self._fewest_matches(best)
                if best >= enough:
                    break
            at = (at or count) - 1
        return best
