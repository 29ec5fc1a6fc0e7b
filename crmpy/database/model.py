"""Opening a database's model, with errors that name its files in full."""

from __future__ import annotations

import mmap
import os

from crmpy import engines
from crmpy.database.files import map_file
from crmpy.errors import DatabaseError, SettingsError
from crmpy.settings import Recipe, Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from crmpy.engines.interface import Images, Model

LAYER_BUCKETS = 1 << 17


def map_images(directory: str, names: Iterable[str], access: int = mmap.ACCESS_READ) -> Images:
    return {name: map_file(os.path.join(directory, name), access) for name in names}


def open_model(
    directory: str, settings: Settings, images: Images, shared: Images | None = None
) -> Model:
    try:
        model = engines.open_model(settings, images, shared)
    except DatabaseError as error:
        raise DatabaseError(os.path.join(directory, str(error))) from None
    if model.good_threshold < model.spam_threshold:
        raise SettingsError(
            f"{directory}: good_threshold ({model.good_threshold:g}) is below spam_threshold "
            f"({model.spam_threshold:g}); positive pR is good mail"
        )
    return model


def layer_recipe(shared: Recipe) -> Recipe:
    """That of a user's layer: the same keys, in a smaller store."""
    if not engines.has_layers(shared):
        raise SettingsError(f"users' own training needs fused, not {shared.classifier}")
    return shared.replace(buckets=min(shared.buckets or LAYER_BUCKETS, LAYER_BUCKETS))


def with_recipe(settings: Settings, recipe: Recipe) -> Settings:
    copy = Settings()
    vars(copy).update(vars(settings), recipe=recipe)
    return copy
