"""fused.seen: what the model remembers of whole messages, and whom its user writes to.

It holds no text. In order: the calibration, the contacts' digests, the trained messages' digests
with their labels, and for each class a ring of its latest messages. A ring is a 32-bit count of the
messages written, a 32-bit serial number for each slot, then the slots' sketches of each aspect.
"""

from __future__ import annotations

from crmpy.engines.fused import view_table as views
from crmpy.engines.fused.digests import DigestTable
from crmpy.engines.fused.sketches import nearest

# The aspects in which messages are compared: the views that each is made from, and its bytes.
# Headers are compared more finely, as even unrelated ones share a fifth of their features.
HEADER, CONTENT = range(2)
ASPECTS = (
    ((views.SENDER, views.HEADER, views.HEADER_GRAMS), 256),
    ((views.LINKS, views.ATTACHED, views.WORDS, views.PAIRS), 128),
)

_CALIBRATION_BYTES = 64
# Room for the recipients and Message-IDs of some 30,000 sent messages.
_CONTACT_BYTES = 1 << 18
# With each slot of a ring comes a row of digests, which is for 16 messages.
_DIGEST_BYTES = 64
_SLOT_BYTES = 4 + sum([size for _, size in ASPECTS])
_FIXED_BYTES = _CALIBRATION_BYTES + _CONTACT_BYTES + 2 * 4
_BUCKETS_PER_SLOT = 512
_FEWEST_SLOTS, _MOST_SLOTS = 64, 8192


def size_for(buckets: int) -> int:
    slots = min(max(buckets // _BUCKETS_PER_SLOT, _FEWEST_SLOTS), _MOST_SLOTS)
    return _FIXED_BYTES + 2 * slots * (_DIGEST_BYTES + _SLOT_BYTES)


def _cut(buffer: memoryview, *sizes: int) -> list[memoryview]:
    parts = []
    for size in sizes:
        parts.append(buffer[:size])
        buffer = buffer[size:]
    return parts


class SketchRing:
    def __init__(self, buffer: memoryview, slots: int) -> None:
        sizes = [slots * size for _, size in ASPECTS]
        written, serials, *self._sketches = _cut(buffer, 4, 4 * slots, *sizes)
        self._written, self._serials = written.cast("I"), serials.cast("I")
        self._slots = slots

    def add(self, sketches: list[bytes], serial: int) -> None:
        written = self._written[0]
        slot = written % self._slots
        # The count need only say where the ring is, and whether it has gone round.
        self._written[0] = slot + 1 + (self._slots if written > slot else 0)
        self._put(slot, sketches, serial)

    def remove(self, serial: int) -> None:
        if serial in (serials := self._serials.tolist()):
            self._put(serials.index(serial), [bytes(size) for _, size in ASPECTS], 0)

    def nearest(self, aspect: int, sketch: bytes, enough: float = 1) -> tuple[float, int]:
        """The likeness of the most similar message, and how many were added after it."""
        written = self._written[0]
        held, newest = self._sketches[aspect][: written * len(sketch)], (written - 1) % self._slots
        likeness, slot = nearest(sketch, held, newest, enough)
        return likeness, (newest - slot) % self._slots

    def _put(self, slot: int, sketches: list[bytes], serial: int) -> None:
        self._serials[slot] = serial
        for held, new in zip(self._sketches, sketches, strict=True):
            held[slot * len(new) : (slot + 1) * len(new)] = new


class Seen:
    """`trained` has the label of each message by its digest. `rings` are for ham, then spam."""

    def __init__(self, buffer: memoryview) -> None:
        slots = (len(buffer) - _FIXED_BYTES) // (2 * (_DIGEST_BYTES + _SLOT_BYTES))
        if slots < 1:
            raise ValueError("it is too small")
        ring = 4 + slots * _SLOT_BYTES
        sizes = _CALIBRATION_BYTES, _CONTACT_BYTES, 2 * slots * _DIGEST_BYTES, ring, ring
        bars, contacts, trained, ham, spam = _cut(buffer, *sizes)
        self.bars = bars.cast("f")
        self.contacts, self.trained = DigestTable(contacts), DigestTable(trained)
        self.rings = SketchRing(ham, slots), SketchRing(spam, slots)
