"""Putting a database's settings together from the files in its directory."""

from __future__ import annotations

import os

from crmpy.database.files import MISSING, stamp
from crmpy.database.last_good import CACHE as CACHE
from crmpy.database.last_good import fresh_cache as fresh_cache
from crmpy.database.last_good import in_force
from crmpy.database.last_good import read_or_empty as read_or_empty
from crmpy.errors import SettingsError
from crmpy.settings import Recipe, Settings, keys
from crmpy.settings.aliases import Aliases
from crmpy.settings.recipe import CRM114_CLASSIFIERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CRM114_SETTINGS = "mailfilter.cf"
PRIORITY_LIST = "priolist.mfp"
FILES = (keys.FILE_NAME, CRM114_SETTINGS, PRIORITY_LIST, "rewrites.mfp")
# These two change which features are made, but not how the files are read.
_FREE_TO_CHANGE = ("flags", "token_pattern")


def read_table(directory: str) -> dict[str, Any]:
    """crmpy.toml's keys: while a Filter is open and the file has a mistake, the last good ones."""
    return in_force(directory, lambda table: table)


class CurrentAliases:
    """crmpy.toml's aliases, read again whenever the file changes."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._path = os.path.join(directory, keys.FILE_NAME)
        self._read = MISSING, Aliases({})

    def current(self) -> Aliases:
        if (now := stamp(self._path)) != self._read[0]:
            self._read = now, Aliases(read_table(self._directory).get(keys.ALIASES, {}))
        return self._read[1]

    def resolve(self, name: str) -> str:
        return self.current().resolve(name)


def named_recipe(directory: str) -> dict[str, Any]:
    """The parts of a recipe that crmpy.toml names."""
    return {key: value for key, value in read_table(directory).items() if key in keys.RECIPE_KEYS}


def may_be_crm114s(named: dict[str, Any]) -> bool:
    """Whether a mailfilter.cf could have named the classifier that these parts of a recipe do."""
    return named.get("classifier") in (None, *CRM114_CLASSIFIERS)


def names_recipe(directory: str, recipe: Recipe) -> bool:
    """Whether the directory's own files already say that its model is made with `recipe`."""
    if not any(os.path.exists(os.path.join(directory, name)) for name in FILES[:2]):
        return False
    try:
        return load_settings(directory).recipe == recipe
    except SettingsError:
        return False


def load_settings(
    directory: str,
    recorded: Recipe | None = None,
    overrule: bool = False,
    choices: dict[str, Any] | None = None,
) -> Settings:
    """The settings in force for the model that was made under `recorded`, if there is one.

    Files that name another recipe are an error, or with `overrule` are ignored. `choices` are
    parts of a recipe from the command line.
    """
    return in_force(directory, lambda it: settings_from(it, directory, recorded, overrule, choices))


def settings_from(
    table: dict[str, Any],
    directory: str,
    recorded: Recipe | None = None,
    overrule: bool = False,
    choices: dict[str, Any] | None = None,
) -> Settings:
    named = {key: table[key] for key in keys.RECIPE_KEYS if key in table} | (choices or {})
    if recorded and overrule:
        named = vars(recorded).copy()
    source = os.path.join(directory, keys.FILE_NAME)
    settings = Settings()
    has_crm114_settings = os.path.exists(os.path.join(directory, CRM114_SETTINGS))
    if has_crm114_settings and may_be_crm114s(named):
        from crmpy.mailfilter.mailfilter_cf import read_crm114_settings

        theirs = read_crm114_settings(directory)
        if "classifier" not in named:
            source = os.path.join(directory, CRM114_SETTINGS)
        # Its thresholds and flags suit its own classifier only.
        if named.setdefault("classifier", theirs.recipe.classifier) == theirs.recipe.classifier:
            settings = theirs
            named = {key: getattr(theirs.recipe, key) for key in _FREE_TO_CHANGE} | named
    if not (recorded or "classifier" in named) and os.path.exists(f"{directory}/spam.css"):
        raise SettingsError(
            f"{directory}: CSS files do not say which classifier made them; name it once with "
            "crmpy init --classifier osb (or markovian, osbf, winnow)"
        )
    try:
        settings.recipe = _agreed(named, recorded) if recorded else Recipe(**named)
    except SettingsError as error:
        raise error if choices else _at_its_line(error, source) from None
    settings.priority_list = settings.priority_list or read_or_empty(directory, PRIORITY_LIST)
    for key in keys.TUNING_KEYS.keys() & table.keys():
        value = table[key]
        setattr(settings, key, tuple(value) if isinstance(value, list) else value)
    settings.aliases = Aliases(table.get(keys.ALIASES, {}))
    settings.tables = {name: table.get(name, {}) for name in keys.TABLES}
    return settings


def _agreed(named: dict[str, Any], recorded: Recipe) -> Recipe:
    for key, value in named.items():
        if key not in _FREE_TO_CHANGE and value != getattr(recorded, key):
            raise SettingsError(
                f"{key} is {value!r}, but the model was made with "
                f"{getattr(recorded, key)!r}; change it back, or run crmpy rebuild"
            )
    return Recipe(**vars(recorded) | named)


def _at_its_line(error: SettingsError, path: str) -> SettingsError:
    """A recipe's error starts with the key that is wrong."""
    from crmpy.settings.toml import refusal

    return refusal(path, "", str(error).split()[0].rstrip(":"), str(error))
