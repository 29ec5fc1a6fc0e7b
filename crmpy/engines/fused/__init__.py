"""`fused`, the default engine. docs/reference/fused.md says how it works."""

from __future__ import annotations

from crmpy.engines.fused.images import FORMAT, MEMORY, SEEN, STORE, format_of
from crmpy.engines.fused.images import blank_images as blank_images
from crmpy.engines.fused.model import FusedModel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from crmpy.engines.interface import Images, Kept
    from crmpy.settings import Recipe, Settings

HAS_LAYERS = True


def file_names(recipe: Recipe) -> tuple[str, ...]:
    return STORE, MEMORY, SEEN


def open_model(settings: Settings, images: Images, shared: Images | None) -> FusedModel:
    return FusedModel(settings, images, shared)


def bytes_read(settings: Settings) -> int | None:
    return None


def has_outside_writers(recipe: Recipe) -> bool:
    return False


def faults(recipe: Recipe, images: Images) -> list[str]:
    return []


def is_current(recipe: Recipe, images: Images) -> bool:
    return not 0 < format_of(images) < FORMAT


def upgrade(
    settings: Settings, old: Images, shared: Images | None, kept: Iterable[Kept]
) -> tuple[dict[str, bytearray], list[int]]:
    from crmpy.engines.fused.upgrading import upgrade

    return upgrade(settings, old, shared, kept)
