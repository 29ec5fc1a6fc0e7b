"""Making a database: from nothing, or around model files that are there already."""

import os

from crmpy import engines
from crmpy.database import configuration
from crmpy.database.files import make_directory, replace_file, write_lock
from crmpy.database.ledger import recovery
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.location import has_ledger
from crmpy.database.model import in_todays_format, map_found, open_model
from crmpy.database.state import Head
from crmpy.errors import DatabaseError, SettingsError
from crmpy.settings import Recipe, Settings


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


def start(ledger: Ledger, recipe: Recipe, layer: bool = False) -> None:
    """Give a blank ledger its tables, but no model yet, and commit nothing."""
    ledger.start(Head(made_with=vars(recipe), files={}, layer=layer))


def begin(directory: str, ledger: Ledger, recipe: Recipe, layer: bool = False) -> None:
    """The first commit of a blank ledger."""
    start(ledger, recipe, layer)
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
