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

# An eighth of the default: a user trains corrections, and a site may have thousands of users.
LAYER_BUCKETS = 1 << 17


class SharedModel:
    """What a user's layer lies over."""

    def __init__(self, directory: str, settings: Settings, images: Images) -> None:
        self.directory = directory
        self.settings = settings
        self.images = images

    def layer_settings(self) -> Settings:
        return with_recipe(self.settings, layer_recipe(self.settings.recipe))


class _FoundImages(dict[str, "mmap.mmap | bytearray"]):
    directory: str

    def __missing__(self, name: str) -> mmap.mmap | bytearray:
        return map_file(os.path.join(self.directory, name))  # Fails, and names the file.


class naming_files_in:
    """An engine's error starts with a file's name. This puts the directory before it."""

    def __init__(self, directory: str) -> None:
        self._directory = directory

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, DatabaseError):
            raise DatabaseError(os.path.join(self._directory, str(error))) from None


def map_images(directory: str, names: Iterable[str], access: int = mmap.ACCESS_READ) -> Images:
    return {name: map_file(os.path.join(directory, name), access) for name in names}


def map_found(directory: str, recipe: Recipe) -> Images:
    """The model files that are there without a ledger. An older format may have had fewer."""
    names = (it for it in engines.file_names(recipe) if os.path.exists(os.path.join(directory, it)))
    images = _FoundImages(map_images(directory, names))
    images.directory = directory
    return images


def in_todays_format(
    directory: str, settings: Settings, images: Images, shared: Images | None = None
) -> Images:
    """`images` themselves, or if they are an older release's, a quick upgrade in memory."""
    engine = engines.engine_for(settings.recipe)
    with naming_files_in(directory):
        if engine.is_current(settings.recipe, images):
            return images
        return engine.upgrade(settings, images, shared, ())[0]


def open_model(
    directory: str, settings: Settings, images: Images, shared: Images | None = None
) -> Model:
    with naming_files_in(directory):
        model = engines.open_model(settings, images, shared)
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
