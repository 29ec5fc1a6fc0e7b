"""Making a database: from nothing, or around model files that are there already."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from crmpy import engines
from crmpy.database import configuration
from crmpy.database.files import make_directory, remove, replace_file, sync, write_lock
from crmpy.database.ledger import recovery
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.location import LEDGER, has_ledger
from crmpy.database.model import in_todays_format, map_found, open_model
from crmpy.database.state import Head
from crmpy.errors import DatabaseError, SettingsError
from crmpy.settings import Recipe, Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Images

_DRAFT, _JOURNAL = ".first-ledger", "-journal"


def create(directory: str, recipe: Recipe) -> None:
    """A new database. Nothing that exists is overwritten."""
    make_directory(directory)
    with write_lock(directory):
        if has_ledger(directory):
            with Ledger(directory) as ledger:
                if not ledger.blank:
                    raise DatabaseError(
                        f"{directory}: a database is here already; crmpy rebuild changes its kind"
                    )
        crm114_settings = os.path.join(directory, configuration.CRM114_SETTINGS)
        if configuration.named_recipe(directory) or os.path.exists(crm114_settings):
            named = configuration.load_settings(directory).recipe
            if named.replace(buckets=0) != recipe.replace(buckets=0):
                raise SettingsError(f"{directory}: its settings name {named}, not {recipe}")
        with Ledger(directory, create=True) as ledger:
            begin(directory, ledger, recipe)
        cache_settings(directory)


@contextmanager
def new_database(directory: str, recipe: Recipe) -> Iterator[tuple[Ledger, Images]]:
    """A blank ledger and model, which become the database with whatever they are taught meanwhile.

    So the model's files are written only once. Hold the lock, where there is no ledger or model.
    """
    images = engines.blank_images(recipe)
    _remove_draft(directory)
    try:
        with Ledger(directory, create=True, name=_DRAFT) as draft:
            draft.start(Head(made_with=vars(recipe), files={}, layer=False))
            yield draft, images
            recovery.commit_model(draft, images)
        # SQLite would apply the journal of a ledger that someone deleted.
        remove(os.path.join(directory, LEDGER + _JOURNAL))
        os.rename(draft.path, os.path.join(directory, LEDGER))
    finally:
        _remove_draft(directory)
    sync(directory)
    with Ledger(directory) as ledger:
        recovery.install(directory, ledger, images)
        recovery.sync_model(directory, ledger.head)
    cache_settings(directory)


def _remove_draft(directory: str) -> None:
    for name in _DRAFT, _DRAFT + _JOURNAL:
        remove(os.path.join(directory, name))


def begin(directory: str, ledger: Ledger, recipe: Recipe, layer: bool = False) -> None:
    """The first commit of a blank ledger."""
    _remove_draft(directory)
    ledger.start(Head(made_with=vars(recipe), files={}, layer=layer))
    if images := map_found(directory, recipe):
        settings = Settings(recipe)
        open_model(directory, settings, in_todays_format(directory, settings, images))
        if not layer:
            recovery.name_recipe(directory, ledger.head)
        recovery.adopt(ledger, images)
    else:
        recovery.replace_model(directory, ledger, engines.blank_images(recipe))
    recovery.sync_model(directory, ledger.head)


def cache_settings(directory: str) -> None:
    if cache := configuration.fresh_cache(directory):
        replace_file(os.path.join(directory, configuration.CACHE), cache)
