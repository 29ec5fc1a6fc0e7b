"""Carrying a model from format 1, which had fewer views and no memory of whole messages."""

from collections.abc import Iterable

from crmpy.engines.fused.images import LABEL_SIZE, STORE, blank_images, checked
from crmpy.engines.fused.model import FusedModel
from crmpy.engines.interface import Images, Kept
from crmpy.errors import DatabaseError
from crmpy.settings import Settings

# A receipt's high half was the message's strength in the weights, in these units.
_STRENGTH_UNIT = 1 << 16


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
    model = FusedModel(settings, images, shared)
    return images, [
        model.adopt(message, spam, (receipt >> 32) / _STRENGTH_UNIT)
        for message, spam, receipt in kept
    ]
