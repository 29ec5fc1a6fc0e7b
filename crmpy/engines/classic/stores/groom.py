"""Microgrooming: making room in a crowded run of a `css.Table` by dropping its weakest features.

It works on the ring of slots from 1 up, and leaves slot 0 alone.
"""

import cython
from cython.cimports.crmpy.engines.classic.stores.css import Table
from cython.cimports.crmpy.native import f32, f32s, f64, i64, index, u8, u8s, u32, u32s

INFINITY = cython.declare(f64, float("inf"))


def groom(table: Table, slot: index, marks: bytearray | None) -> int:
    """Thin and pack the run around `slot`. A slot's mark moves with its bucket.

    The result is how many features were dropped.
    """
    ring: _Ring = _Ring(table, marks)
    slot = max(slot, 1)
    first: index = ring.run_end(slot, -1)
    last: index = ring.run_end(slot, 1)
    segments = [(first, last)] if first < last else [(first, ring.size - 1), (1, last)]
    dropped: index = 0
    # CRM114 never drops a feature that has wrapped past the last slot, and hangs once a run
    # holds nothing else.
    for ring.wrapped_too in False, True:
        for first, last in segments:
            dropped += ring.thin_weights(first, last) if ring.weighted else ring.thin(first, last)
        if dropped:
            break
    for first, last in segments:
        ring.pack(first, last)
    return dropped


@cython.final
@cython.cclass
class _Ring:
    buckets: u32s
    weights: f32s
    marks: u8s
    size: u32
    stride: index
    weighted: cython.bint
    marked: cython.bint
    wrapped_too: cython.bint

    def __init__(self, table: Table, marks: bytearray | None) -> None:
        self.buckets = table.buckets
        self.weighted = table.classifier == "winnow"
        if self.weighted:
            self.weights = table.buckets.cast("B").cast("f")
        self.marked = marks is not None
        if marks is not None:
            self.marks = marks
        self.size = table.size
        self.stride = table.stride

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def key_at(self, slot: index) -> index:
        return slot * self.stride + self.stride - 2

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def value_at(self, slot: index) -> index:
        return slot * self.stride + self.stride - 1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def beside(self, slot: index, direction: index) -> index:
        slot += direction
        if slot == 0:
            return self.size - 1
        return slot if slot < self.size else 1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def displacement(self, slot: index) -> index:
        """How far past its home a feature is. Negative for one that cannot be dropped."""
        if not self.buckets[self.key_at(slot)] or not self.buckets[self.value_at(slot)]:
            return -1
        home: index = self.buckets[slot * self.stride] % self.size
        return slot - home + (self.size if slot < home and self.wrapped_too else 0)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def clear(self, slot: index) -> cython.void:
        self.buckets[slot * self.stride] = 0
        self.buckets[self.key_at(slot)] = 0
        self.buckets[self.value_at(slot)] = 0
        if self.marked:
            self.marks[slot] = 0

    @cython.cfunc
    def run_end(self, start: index, direction: index) -> index:
        """The slot that comes just before the first empty one, walking from `start`."""
        slot: index = start
        while self.buckets[slot * self.stride]:
            slot = self.beside(slot, direction)
            if slot == start:
                break
        return self.beside(slot, -direction)

    @cython.cfunc
    def weakest(self, first: index, last: index, cut: i64, drop: cython.bint) -> index:
        """Count, or drop, the features whose count plus displacement is at most `cut`."""
        found: index = 0
        slot: index
        for slot in range(first, last + 1):
            displacement: index = self.displacement(slot)
            if displacement >= 0 and self.buckets[self.value_at(slot)] + displacement <= cut:
                found += 1
                if drop:
                    self.buckets[self.value_at(slot)] = 0
        return found

    @cython.cfunc
    def thin(self, first: index, last: index) -> index:
        """Drop the weakest 32nd, and all that tie with them."""
        wanted: index = (last - first) // 32
        if not wanted:
            return 0
        too_low: i64 = 0
        cut: i64 = 1
        while not cut >> 33 and self.weakest(first, last, cut, False) < wanted:
            too_low, cut = cut, 2 * cut
        while cut - too_low > 1:
            middle: i64 = (too_low + cut) // 2
            if self.weakest(first, last, middle, False) < wanted:
                too_low = middle
            else:
                cut = middle
        return self.weakest(first, last, cut, True)

    @cython.cfunc
    def thin_weights(self, first: index, last: index) -> index:
        """Winnow's: a weight is weak if it is near 1, and the cut rises by steps of 3%."""
        cut: f32 = 1
        least: f32 = 1e6
        dropped: index = 0
        waiting: index = 1
        slot: index
        while waiting and dropped < (last - first) // 32:
            waiting = 0
            for slot in range(first, last + 1):
                if not self.buckets[self.key_at(slot)]:
                    continue
                weight: f32 = self.weights[self.value_at(slot)]
                if weight == 0:
                    self.clear(slot)
                    continue
                strength: f32 = 1.0 / weight if weight < 1 else weight
                least = min(least, strength)
                displacement: f64 = self.displacement(slot)
                if displacement >= 0 and strength + displacement <= cut:
                    self.weights[self.value_at(slot)] = 0
                    dropped += 1
                elif displacement >= 0 and strength < INFINITY:
                    waiting += 1
            cut = cut * 1.03
            if cut < least:
                cut = least + 0.0001
        return dropped

    @cython.cfunc
    def pack(self, first: index, last: index) -> None:
        """Clear what has no value, then move every other bucket as near home as it can get."""
        slot: index
        for slot in range(first, last + 1):
            at: index = self.value_at(slot)
            if self.weights[at] < 1e-6 if self.weighted else not self.buckets[at]:
                self.clear(slot)
        for slot in range(first, last + 1):
            value: u32 = self.buckets[self.value_at(slot)]
            if not value:
                continue
            h1: u32 = self.buckets[slot * self.stride]
            h2: u32 = self.buckets[self.key_at(slot)]
            mark: u8 = self.marks[slot] if self.marked else 0
            target: index = max(h1 % self.size, 1)
            while self.buckets[self.value_at(target)] and not (
                self.buckets[target * self.stride] == h1 and self.buckets[self.key_at(target)] == h2
            ):
                target = self.beside(target, 1)
            self.clear(slot)
            self.buckets[target * self.stride] = h1
            self.buckets[self.key_at(target)] = h2
            self.buckets[self.value_at(target)] = value
            if self.marked:
                self.marks[target] = mark
