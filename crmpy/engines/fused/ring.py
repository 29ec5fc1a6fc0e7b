"""The sketches of a class's latest messages.

A ring is a 32-bit count of the messages written, a 32-bit serial number for each slot, the slots'
header sketches, and then their content sketches.
"""

import cython
from cython.cimports.crmpy.engines.fused.sketches import Sketch
from cython.cimports.crmpy.native import const_u8p, const_u8s, const_u32s, f64, index, u8s, u32
from cython.cimports.libc.string import memcpy

# Headers are compared more finely, as even unrelated ones share a fifth of their features.
HEADER_BYTES, CONTENT_BYTES = 256, 128
SLOT_BYTES = 4 + HEADER_BYTES + CONTENT_BYTES


class SketchRing:
    """After `nearest`, `later` is how many messages were added after the one that it found."""

    def __init__(self, buffer: memoryview) -> None:
        self._buffer = buffer
        self._slots: index = (len(buffer) - 4) // SLOT_BYTES
        headers = 4 + 4 * self._slots
        contents = headers + HEADER_BYTES * self._slots
        self._words: const_u32s = buffer[:headers].cast("I")
        self._headers: const_u8s = buffer[headers:contents]
        self._contents: const_u8s = buffer[contents:]

    def add(self, header: Sketch, content: Sketch, serial: u32) -> None:
        slot: index = self._words[0] % self._slots
        # The count need only say where the ring is, and whether it has gone round.
        written: u32 = slot + 1 + (self._slots if self._words[0] > slot else 0)
        out: u8s = self._buffer
        memcpy(cython.address(out[0]), cython.address(written), 4)
        self._put(slot, header.code(), content.code(), serial)

    def remove(self, serial: u32) -> None:
        slot: index
        for slot in range(self._slots):
            if self._words[1 + slot] == serial:
                self._put(slot, bytes(HEADER_BYTES), bytes(CONTENT_BYTES), 0)

    def nearest(self, sketch: Sketch, enough: f64) -> f64:
        """The likeness of the most similar message, in whichever aspect the sketch is of."""
        is_header: cython.bint = sketch.size * self._slots == len(self._headers)
        newest: index = (self._words[0] + self._slots - 1) % self._slots
        held: const_u8s = self._headers if is_header else self._contents
        likeness: f64 = sketch.nearest(held, self._words[0], newest, enough)
        self.later: index = (newest + self._slots - sketch.found) % self._slots
        return likeness

    def _put(self, slot: index, header: bytes, content: bytes, serial: u32) -> None:
        out: u8s = self._buffer
        headers = cython.address(out[4 + 4 * self._slots])
        contents = headers + len(self._headers)
        memcpy(cython.address(out[4 + 4 * slot]), cython.address(serial), 4)
        memcpy(headers + slot * len(header), cython.cast(const_u8p, header), len(header))
        memcpy(contents + slot * len(content), cython.cast(const_u8p, content), len(content))
