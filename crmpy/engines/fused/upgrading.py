"""Carrying over a model of an older format, whose mail is not all at hand to be learned afresh.

The store's keys and layout have never changed, so its counts and weights carry over as they are.
"""

from collections.abc import Iterable

from crmpy.engines.fused import message_index
from crmpy.engines.fused import receipt as receipts
from crmpy.engines.fused.images import (
    HEADER_SIZE,
    LABEL_SIZE,
    MEMORY,
    SEEN,
    STORE,
    blank_images,
    checked,
    format_of,
)
from crmpy.engines.fused.model import FusedModel
from crmpy.engines.fused.rehearsal import Rehearsal
from crmpy.engines.fused.ring import SLOT_BYTES
from crmpy.engines.interface import Images, Kept
from crmpy.errors import DatabaseError
from crmpy.settings import Settings

# Where format 1's rehearsal memory had the serial number of the last message learned.
_V1_CLOCK = slice(HEADER_SIZE + 20, HEADER_SIZE + 24)
# Format 2's rings had a third sketch of each message, between the serial numbers and the others.
_V2_HEADER_SKETCH = 256


def upgrade(
    settings: Settings, old: Images, shared: Images | None, kept: Iterable[Kept]
) -> tuple[dict[str, bytearray], list[int]]:
    version, recipe = format_of(old), settings.recipe
    images = blank_images(recipe)
    _fill(images, STORE, checked(old, STORE, recipe, version))
    memory = checked(old, MEMORY, recipe, version)
    if version == 1:
        # Mail that is no longer kept keeps its receipt, so no serial number may be given again.
        images[MEMORY][_V1_CLOCK] = memory[_V1_CLOCK]
        model = FusedModel(settings, images, shared)
        # The kept mail fills in the views and the memories that format 1 lacked.
        strengths = ((message, spam, receipts.unpack(it)[1]) for message, spam, it in kept)
        return images, [model.adopt(*entry) for entry in strengths]
    _fill(images, MEMORY, memory)
    # Format 2 kept another figure in this column.
    column = Rehearsal(memoryview(images[MEMORY])[HEADER_SIZE:], bool(shared)).is_copy
    for slot in range(len(column)):
        column[slot] = 0
    _fill(images, SEEN, _without_header_sketches(checked(old, SEEN, recipe, version), images[SEEN]))
    FusedModel(settings, images, shared).learner.calibrate()
    return images, [receipt for _, _, receipt in kept]


def _fill(images: dict[str, bytearray], name: str, old: memoryview | bytes) -> None:
    if len(old) != len(images[name]):
        raise DatabaseError(f"{name} has the wrong size: run crmpy rebuild")
    # Past the label and the size.
    images[name][LABEL_SIZE + 8 :] = old[LABEL_SIZE + 8 :]


def _without_header_sketches(old: memoryview, blank: bytearray) -> bytes:
    slots = message_index.slots_in(len(blank) - HEADER_SIZE)
    dropped, ring = slots * _V2_HEADER_SKETCH, 4 + slots * (SLOT_BYTES + _V2_HEADER_SKETCH)
    ham, spam = (len(old) - rings * ring + 4 + 4 * slots for rings in (2, 1))
    return b"".join((old[:ham], old[ham + dropped : spam], old[spam + dropped :]))
