"""Putting a database's settings together from the files in its directory."""

from __future__ import annotations

import os

from crmpy.checksummed import pack, unpack
from crmpy.database.files import MISSING, stamp
from crmpy.errors import SettingsError
from crmpy.settings import Recipe, Settings, toml
from crmpy.settings.aliases import Aliases
from crmpy.settings.recipe import CRM114_CLASSIFIERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CRM114_SETTINGS = "mailfilter.cf"
PRIORITY_LIST = "priolist.mfp"
FILES = (toml.FILE_NAME, CRM114_SETTINGS, PRIORITY_LIST, "rewrites.mfp")
# crmpy.toml and what it parsed to: importing a TOML parser would double a delivery's time.
CACHE = ".settings-cache"
_CACHE_MARK = b"crmpy settings 1\n"
# These two change which features are made, but not how the files are read.
_FREE_TO_CHANGE = ("flags", "token_pattern")


def read_or_empty(directory: str, name: str) -> bytes:
    try:
        with open(os.path.join(directory, name), "rb", buffering=0) as file:
            return file.read()
    except FileNotFoundError:
        return b""


def _cached_table(directory: str, text: bytes) -> dict[str, Any] | None:
    try:
        cached = unpack(_CACHE_MARK, read_or_empty(directory, CACHE))
    except OSError:
        return None
    return cached[1] if cached and cached[0] == text else None


def read_table(directory: str) -> dict[str, Any]:
    if not (text := read_or_empty(directory, toml.FILE_NAME)):
        return {}
    cached = _cached_table(directory, text)
    return toml.parse(text, os.path.join(directory, toml.FILE_NAME)) if cached is None else cached


class CurrentAliases:
    """crmpy.toml's aliases, read again whenever the file changes."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._path = os.path.join(directory, toml.FILE_NAME)
        self._read = MISSING, Aliases({})

    def resolve(self, name: str) -> str:
        if (now := stamp(self._path)) != self._read[0]:
            self._read = now, Aliases(read_table(self._directory).get(toml.ALIASES, {}))
        return self._read[1].resolve(name)


def fresh_cache(directory: str) -> bytes | None:
    """What CACHE should hold, unless it does already."""
    text = read_or_empty(directory, toml.FILE_NAME)
    if not text or _cached_table(directory, text) is not None:
        return None
    table = toml.parse(text, os.path.join(directory, toml.FILE_NAME))
    try:
        return pack(_CACHE_MARK, (text, table))
    except ValueError:  # A date in one of the tables.
        return None


def named_recipe(directory: str) -> dict[str, Any]:
    """The parts of a recipe that crmpy.toml names."""
    return {key: value for key, value in read_table(directory).items() if key in toml.RECIPE_KEYS}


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
    table = read_table(directory)
    named = {key: table[key] for key in toml.RECIPE_KEYS if key in table} | (choices or {})
    if recorded and overrule:
        named = vars(recorded).copy()
    source = os.path.join(directory, toml.FILE_NAME)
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
    settings.recipe = _agreed(named, recorded, source) if recorded else _new(named, directory)
    settings.priority_list = settings.priority_list or read_or_empty(directory, PRIORITY_LIST)
    for key in toml.TUNING_KEYS.keys() & table.keys():
        value = table[key]
        setattr(settings, key, tuple(value) if isinstance(value, list) else value)
    settings.aliases = Aliases(table.get(toml.ALIASES, {}))
    settings.tables = {name: table.get(name, {}) for name in toml.TABLES}
    return settings


def _new(named: dict[str, Any], directory: str) -> Recipe:
    if "classifier" not in named and os.path.exists(os.path.join(directory, "spam.css")):
        raise SettingsError(
            f"{directory}: CSS files do not say which classifier made them; name it once with "
            "crmpy init --classifier osb (or markovian, osbf, winnow)"
        )
    return Recipe(**named)


def _agreed(named: dict[str, Any], recorded: Recipe, source: str) -> Recipe:
    for key, value in named.items():
        if key not in _FREE_TO_CHANGE and value != getattr(recorded, key):
            raise SettingsError(
                f"{source}: {key} is {value!r}, but the model was made with "
                f"{getattr(recorded, key)!r}; change it back, or run crmpy rebuild"
            )
    return Recipe(**vars(recorded) | named)
