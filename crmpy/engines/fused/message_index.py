"""fused.seen: what the model remembers of whole messages, and whom its user writes to.

It holds no text. In order: 64 bytes of figures, the contacts' digests, the trained messages'
digests with their labels, and a ring of sketches for ham and one for spam.
"""

from crmpy.engines.fused.digests import DigestTable
from crmpy.engines.fused.ring import SLOT_BYTES, SketchRing

_FIGURES_BYTES = 64
# Room for the recipients and Message-IDs of some 30,000 sent messages.
_CONTACT_BYTES = 1 << 18
# With each slot of a ring comes a row of digests, which is for 16 messages.
_DIGEST_BYTES = 64
_FIXED_BYTES = _FIGURES_BYTES + _CONTACT_BYTES + 2 * 4
_BUCKETS_PER_SLOT = 512
_FEWEST_SLOTS, _MOST_SLOTS = 64, 8192


def size_for(buckets: int) -> int:
    slots = min(max(buckets // _BUCKETS_PER_SLOT, _FEWEST_SLOTS), _MOST_SLOTS)
    return _FIXED_BYTES + 2 * slots * (_DIGEST_BYTES + SLOT_BYTES)


def slots_in(size: int) -> int:
    return (size - _FIXED_BYTES) // (2 * (_DIGEST_BYTES + SLOT_BYTES))


class MessageIndex:
    """`ham_figures` are from `Learner`, and `has_contacts[0]` is 1 once there are any.

    `uncounted` says how many ham and spam were trained, but not counted for being near-copies.
    """

    def __init__(self, buffer: memoryview) -> None:
        slots = slots_in(len(buffer))
        if slots < 1:
            raise ValueError("it is too small")
        ring = 4 + slots * SLOT_BYTES
        parts = []
        for size in _FIGURES_BYTES, _CONTACT_BYTES, 2 * slots * _DIGEST_BYTES, ring, ring:
            parts.append(buffer[:size])
            buffer = buffer[size:]
        figures, contacts, trained, ham, spam = parts
        self.ham_figures, self.has_contacts = figures[:8].cast("f"), figures[8:9]
        self.uncounted = figures[16:24].cast("I")
        self.contacts, self.trained = DigestTable(contacts), DigestTable(trained)
        self.rings = SketchRing(ham), SketchRing(spam)
