"""Sketches: short codes of whole messages, which hold no text and agree as much as they overlap.

A sketch is a one-permutation MinHash (Li, Owen and Zhang, 2012). Each feature falls in one bin,
and a bin keeps a byte of its least key, or 0 if it is empty. The share of the bins in which two
sketches agree estimates the Jaccard index of the messages' features.
"""

import cython
from cython.cimports.crmpy.native import const_u8p, const_u8s, f64, index, u8, u8s, u32, u32s, u64s
from cython.cimports.libc.string import memcpy, memset

NO_KEY = cython.declare(u32, 0xFFFFFFFF)
# No bin has this value, so an empty bin that is given it matches nothing.
UNMATCHED = cython.declare(u8, 255)
# So that next to nothing resembles nothing much.
FEWEST_USED = cython.declare(index, 4)


class Sketch:
    """That of one message at a time, in `size` bins, from its features in `views`.

    A likeness is reckoned as if `more_bins` were in use too, and did not agree.
    """

    def __init__(self, views: tuple[int, ...], size: index, more_bins: index = 0) -> None:
        self._more_bins = more_bins
        self._views = views
        self.size = size
        self.bins: u8s = bytearray(size)
        self._probe: u8s = bytearray(size)
        self._least: u32s = memoryview(bytearray(4 * size)).cast("I")

    def draw(self, keys: u64s, ends: u32s) -> None:
        least = cython.address(self._least[0])
        memset(least, 0xFF, 4 * self.size)
        view: index
        at: index
        for view in self._views:
            for at in range(ends[view], ends[view + 1]):
                number: index = keys[at] >> 16 & self.size - 1
                least[number] = min(least[number], cython.cast(u32, keys[at] >> 32))
        for at in range(self.size):
            self.bins[at] = 1 + (least[at] & 0xFFFF) * 254 // 0x10000 if least[at] != NO_KEY else 0
        self._prepare()

    def code(self) -> bytes:
        code: bytes = cython.cast(const_u8p, cython.address(self.bins[0]))[: self.size]
        return code

    def take(self, code: bytes) -> None:
        """Become the sketch that had this `code`."""
        if len(code) != self.size:
            raise ValueError(f"a sketch has {self.size} bytes, not {len(code)}")
        memcpy(cython.address(self.bins[0]), cython.cast(const_u8p, code), self.size)
        self._prepare()

    def _prepare(self) -> cython.void:
        self._used: index = 0
        at: index
        for at in range(self.size):
            self._probe[at] = self.bins[at] or UNMATCHED
            self._used += self.bins[at] != 0

    def _likeness(self, other: const_u8p, floor: f64) -> f64:
        """Or 0 if it cannot reach `floor`, which is quicker to tell."""
        # The matches in a block of 128 bins can be counted in a byte, 16 at a time.
        probe = cython.address(self._probe[0])
        matched: index = 0
        block: index
        at: index
        for block in range(self.size // 128):
            same: u8 = 0
            for at in range(128):
                same += probe[128 * block + at] == other[128 * block + at]
            matched += same
        if not matched or matched < floor * (self._used + self._more_bins):
            return 0
        used: index = self._more_bins
        for block in range(self.size // 128):
            either: u8 = 0
            for at in range(128):
                either += (probe[128 * block + at] != UNMATCHED) | (other[128 * block + at] != 0)
            used += either
        return matched / cython.cast(f64, max(used, FEWEST_USED))

    def alike(self, sketches: const_u8s, least: f64) -> list[int]:
        """Which of the sketches, laid end to end, are at least this much like this one."""
        found: list[int] = []
        at: index
        for at in range(len(sketches) // self.size):
            if self._likeness(cython.address(sketches[at * self.size]), least) >= least:
                found.append(at)
        return found

    def nearest(self, sketches: const_u8s, count: index, newest: index, enough: f64) -> f64:
        """The greatest likeness among the first `count` sketches.

        The search goes back from number `newest`, and ends at a likeness that is `enough`.
        """
        count = min(count, len(sketches) // self.size) if self._used else 0
        best: f64 = 0
        at: index = min(newest, count - 1)
        for _ in range(count):
            likeness: f64 = self._likeness(cython.address(sketches[at * self.size]), best)
            if likeness > best:
                best = likeness
                if best >= enough:
                    break
            at = (at or count) - 1
        return best
