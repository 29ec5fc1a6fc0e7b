"""The sketches of a class's latest messages.

A ring is a 32-bit count of the messages written, a 32-bit serial number for each slot, and then for
each aspect in turn, the slots' sketches.
"""

import cython
from cython.cimports.crmpy.engines.fused.sketches import Sketch
from cython.cimports.crmpy.native import const_u8s, const_u32s, f64, index, u8s, u32
from cython.cimports.libc.string import memcpy, memset

from crmpy.engines.fused.sketches import SKETCH_BYTES

# The aspects in which messages are compared.
ORIGIN, CONTENT = range(2)
SLOT_BYTES = 4 + 2 * SKETCH_BYTES


class SketchRing:
    def __init__(self, buffer: memoryview) -> None:
        self._buffer = buffer
        self._slots: index = (len(buffer) - 4) // SLOT_BYTES
        self._bytes: const_u8s = buffer
        self._words: const_u32s = buffer[: 4 + 4 * self._slots].cast("I")
        self._starts = [4 + self._slots * (4 + SKETCH_BYTES * at) for at in (ORIGIN, CONTENT)]

    def add(self, sketches: list[Sketch], serial: u32) -> None:
        """One sketch for each aspect."""
        slot: index = self._words[0] % self._slots
        # The count need only say where the ring is, and whether it has gone round.
        written: u32 = slot + 1 + (self._slots if self._words[0] > slot else 0)
        out: u8s = self._buffer
        memcpy(cython.address(out[0]), cython.address(written), 4)
        memcpy(cython.address(out[4 + 4 * slot]), cython.address(serial), 4)
        size: index = SKETCH_BYTES
        aspect: index
        sketch: Sketch
        for aspect, sketch in enumerate(sketches):
            at: index = self._starts[aspect] + slot * size
            memcpy(cython.address(out[at]), cython.address(sketch.bins[0]), size)

    def remove(self, serial: u32) -> None:
        out: u8s = self._buffer
        slot: index
        size: index = SKETCH_BYTES
        for slot in range(self._slots):
            if self._words[1 + slot] == serial:
                memset(cython.address(out[4 + 4 * slot]), 0, 4)
                for start in self._starts:
                    at: index = start + slot * size
                    memset(cython.address(out[at]), 0, size)

    def nearest(self, aspect: index, sketch: Sketch, enough: f64) -> f64:
        """The likeness of the most similar message."""
        start: index = self._starts[aspect]
        newest: index = (self._words[0] + self._slots - 1) % self._slots
        return sketch.nearest(self._bytes[start:], self.count(), newest, enough)

    def alike(self, aspect: index, sketch: Sketch, least: f64) -> list[int]:
        """The serial numbers of the messages that are at least this alike."""
        start: index = self._starts[aspect]
        sketches: const_u8s = self._bytes[start : start + self.count() * SKETCH_BYTES]
        return [self._words[1 + slot] for slot in sketch.alike(sketches, least)]

    def count(self) -> index:
        return min(cython.cast(index, self._words[0]), self._slots)
