"""Carrying a model from format 1, which had fewer views and no memory of whole messages."""

from collections.abc import Iterable

from crmpy.engines.fused import receipt as receipts
from crmpy.engines.fused.images import HEADER_SIZE, LABEL_SIZE, MEMORY, STORE, blank_images, checked
from crmpy.engines.fused.model import FusedModel
from crmpy.engines.interface import Images, Kept
from crmpy.errors import DatabaseError
from crmpy.settings import Settings

# Where format 1's rehearsal memory had the serial number of the last message learned.
_CLOCK = slice(HEADER_SIZE + 20, HEADER_SIZE + 24)


def upgrade(
    settings: Settings, old: Images, shared: Images | None, kept: Iterable[Kept], complete: bool
) -> tuple[dict[str, bytearray], list[int]]:
    """With all its mail at hand, it is learned afresh. Otherwise the store's counts and weights
    carry over, as its keys and layout are unchanged, and the kept mail fills in what is new.
    """
    images = blank_images(settings.recipe)
    if complete:
        model = FusedModel(settings, images, shared)
        return images, [model.learn(message, spam) for message, spam, _ in kept]
    store = checked(old, STORE, settings.recipe, format=1)
    if len(store) != len(images[STORE]):
        raise DatabaseError(f"{STORE} has the wrong size: run crmpy rebuild")
    images[STORE][LABEL_SIZE:] = store[LABEL_SIZE:]
    # Mail that is no longer kept keeps its receipt, so its serial number must not be given again.
    images[MEMORY][_CLOCK] = checked(old, MEMORY, settings.recipe, format=1)[_CLOCK]
    model = FusedModel(settings, images, shared)
    return images, [
        model.adopt(message, spam, receipts.unpack(receipt)[1]) for message, spam, receipt in kept
    ]
