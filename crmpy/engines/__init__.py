"""The engines, which turn messages into scores. `interface.py` says what one must do."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Engine, Images, Model
    from crmpy.settings import Recipe, Settings


def engine_for(recipe: Recipe) -> Engine:
    """Imported on first use, so that a delivery loads only the engine that it needs."""
    name = f"{__name__}.{recipe.engine}"
    __import__(name)
    engine: Engine = sys.modules[name]
    return engine


def file_names(recipe: Recipe) -> tuple[str, ...]:
    return engine_for(recipe).file_names(recipe)


def blank_images(recipe: Recipe) -> dict[str, bytearray]:
    return engine_for(recipe).blank_images(recipe)


def open_model(settings: Settings, images: Images, shared: Images | None = None) -> Model:
    return engine_for(settings.recipe).open_model(settings, images, shared)


def bytes_read(settings: Settings) -> int | None:
    return engine_for(settings.recipe).bytes_read(settings)


def has_layers(recipe: Recipe) -> bool:
    return engine_for(recipe).HAS_LAYERS


def has_outside_writers(recipe: Recipe) -> bool:
    return engine_for(recipe).has_outside_writers(recipe)
