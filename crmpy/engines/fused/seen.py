"""fused.seen: what the model remembers of whole messages, and whom its user writes to.

It holds no text. In order: 64 bytes of calibration, the contacts' digests, the trained messages'
digests with their labels, and for each class a ring of its latest messages' sketches. A ring is a
32-bit count of the sketches written, a 32-bit serial number for each slot, and the sketches.
"""

from __future__ import annotations

from crmpy.engines.fused.digests import DigestTable
from crmpy.engines.fused.sketches import SKETCH_BYTES, nearest

_CALIBRATION_BYTES = 64
# Room for the recipients and Message-IDs of some 30,000 sent messages.
_CONTACT_BYTES = 1 << 18
# With each slot of a ring come this many bytes of digests: 16 messages' worth.
_DIGEST_BYTES = 64
_SLOT_BYTES = _DIGEST_BYTES + 4 + SKETCH_BYTES
_FIXED_BYTES = _CALIBRATION_BYTES + _CONTACT_BYTES + 2 * 4
_BUCKETS_PER_SLOT = 512
_FEWEST_SLOTS, _MOST_SLOTS = 64, 8192


def size_for(buckets: int) -> int:
    slots = min(max(buckets // _BUCKETS_PER_SLOT, _FEWEST_SLOTS), _MOST_SLOTS)
    return _FIXED_BYTES + 2 * slots * _SLOT_BYTES


class SketchRing:
    def __init__(self, buffer: memoryview, slots: int) -> None:
        words = buffer[: 4 + 4 * slots].cast("I")
        self._written, self.serials = words[:1], words[1:]
        self._sketches = buffer[4 + 4 * slots :]

    def add(self, sketch: bytes, serial: int) -> None:
        slot = self._written[0] % len(self.serials)
        self._written[0] = slot + 1 + (self._written[0] > slot) * len(self.serials)
        self._put(slot, sketch, serial)

    def remove(self, serial: int) -> None:
        if serial in (serials := self.serials.tolist()):
            self._put(serials.index(serial), bytes(SKETCH_BYTES), 0)

    def nearest(self, sketch: bytes) -> tuple[float, int]:
        """The likeness of the most similar message held, and its serial number."""
        likeness, slot = nearest(sketch, self._sketches[: self._written[0] * SKETCH_BYTES])
        return likeness, self.serials[slot]

    def _put(self, slot: int, sketch: bytes, serial: int) -> None:
        self.serials[slot] = serial
        self._sketches[slot * SKETCH_BYTES : (slot + 1) * SKETCH_BYTES] = sketch


class Seen:
    """`trained` has the label of each message by its digest. `rings` are for ham, then spam."""

    def __init__(self, buffer: memoryview) -> None:
        slots = (len(buffer) - _FIXED_BYTES) // (2 * _SLOT_BYTES)
        if slots < 1:
            raise ValueError("it is too small")
        ring_bytes = 4 + slots * (4 + SKETCH_BYTES)
        parts = []
        for size in (
            _CALIBRATION_BYTES,
            _CONTACT_BYTES,
            2 * slots * _DIGEST_BYTES,
            *[ring_bytes] * 2,
        ):
            parts.append(buffer[:size])
            buffer = buffer[size:]
        self.calibration = parts[0].cast("f")
        self.contacts = DigestTable(parts[1])
        self.trained = DigestTable(parts[2])
        self.rings = SketchRing(parts[3], slots), SketchRing(parts[4], slots)
