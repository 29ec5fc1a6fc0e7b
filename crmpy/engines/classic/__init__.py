"""CRM114's four classifiers as an engine, on one file for good mail and one for spam."""

from __future__ import annotations

from crmpy.engines.classic.stores import is_crm114_format
from crmpy.engines.classic.stores.store import blank_image

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from crmpy.engines.interface import Images, Kept, Model
    from crmpy.settings import Recipe, Settings

HAS_LAYERS = False
FILE_NAMES = ("nonspam.css", "spam.css")


def file_names(recipe: Recipe) -> tuple[str, ...]:
    return FILE_NAMES


def blank_images(recipe: Recipe) -> dict[str, bytearray]:
    return {name: blank_image(recipe) for name in FILE_NAMES}


def open_model(settings: Settings, images: Images, shared: Images | None) -> Model:
    # `crmpy-crm` loads this package for its classifiers alone.
    from crmpy.engines.classic.model import ClassicModel

    if shared is not None:
        raise ValueError("CRM114's classifiers have no layer for a user")
    return ClassicModel(settings, {name: images[name] for name in FILE_NAMES})


def bytes_read(settings: Settings) -> int | None:
    return None if settings.recipe.numeric else settings.decision_length


def has_outside_writers(recipe: Recipe) -> bool:
    return is_crm114_format(recipe)


def faults(recipe: Recipe, images: Images) -> list[str]:
    from crmpy.engines.classic.stores.css_faults import fault  # It brings numpy.

    if not is_crm114_format(recipe):
        return []
    return [found for name in FILE_NAMES if (found := fault(recipe, name, images[name]))]


def is_current(recipe: Recipe, images: Images) -> bool:
    return True


def upgrade(
    settings: Settings, old: Images, shared: Images | None, kept: Iterable[Kept]
) -> tuple[dict[str, bytearray], list[int]]:
    """These files have had one format only."""
    return {name: bytearray(old[name]) for name in FILE_NAMES}, [receipt for *_, receipt in kept]
