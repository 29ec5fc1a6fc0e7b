"""Reading, checking and writing crmpy.toml."""

from __future__ import annotations

from crmpy.errors import SettingsError
from crmpy.settings.aliases import check_aliases
from crmpy.settings.recipe import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from typing import Any

FILE_NAME = "crmpy.toml"
FORMAT = 1

RECIPE_KEYS: dict[str, type] = {
    "classifier": str,
    "hash": str,
    "token_hash": str,
    "store": str,
    "buckets": int,
    "flags": str,
    "token_pattern": str,
    "numeric": bool,
}
TUNING_KEYS: dict[str, type] = {
    "good_threshold": float,
    "spam_threshold": float,
    "thick_threshold": float,
    "decision_length": int,
    "ledger_megabytes": int,
    "history_days": int,
    "site_reports": int,
    "share_reports": bool,
    "spam_headers": bool,
    "allow": list,
    "deny": list,
}
_STAGES = ("classifier", "hash", "token_hash", "store")
TABLES = ("serve", "watch", "fleet")
ALIASES = "aliases"
_KINDS: dict[str, type] = {"format": int, **RECIPE_KEYS, **TUNING_KEYS}
_KINDS.update(dict.fromkeys((*TABLES, ALIASES), dict))
_WANTED = {
    str: "text in quotes",
    int: "a whole number, 0 or more",
    float: "a number",
    bool: "true or false",
    list: 'a list of texts, like ["a@example.org"]',
    dict: "a table",
}

_TEMPLATE = f"""\
format = {FORMAT}

# pR is a message's score. At or above good_threshold it is good; at or below spam_threshold,
# spam; between them, unsure. Left out, they suit the classifier, and `crmpy status` shows them.
# `crmpy eval` finds the ones for your own mail.

# Mail that skips the classifier: by sender, sender's domain, or text in a header.
# allow = ["alice@example.org", "example.com", "List-Id: announce.example.net"]
# deny = []

# When this many users report one campaign as spam, it is spam for the others. 0 turns that off.
site_reports = 5

# Days for which `crmpy log` keeps each verdict, with its sender and subject. 0 keeps none.
# history_days = 30

# Also add X-Spam-Flag and X-Spam-Status, which many Sieve rules and mail readers look for.
# spam_headers = true

# Other names of a user, or of a domain, whose mail gets that user's training.
# aliases = {{ "ann@example.org" = ["sales@example.org"], "@example.org" = ["@example.net"] }}

# How much trained mail to keep for `crmpy rebuild`.
# ledger_megabytes = 256

# What the model is. Change these with `crmpy rebuild`.
"""


def check_keys(table: Mapping[str, object], known: Collection[str], where: str) -> None:
    """Refuse a key that is not known, naming the nearest one that is."""
    for key in table:
        if key not in known:
            from difflib import get_close_matches

            nearest = get_close_matches(key.lower(), list(known), n=1, cutoff=0)[0]
            raise SettingsError(f"{where}: {key!r} is not a setting; did you mean {nearest!r}?")


def check_table(table: Mapping[str, object], kinds: Mapping[str, type], where: str) -> None:
    check_keys(table, kinds, where)
    if key := next((key for key in table if not _fits(table[key], kinds[key])), None):
        # Without the value, which may hold a password.
        raise SettingsError(f"{where}: {key} must be {_WANTED[kinds[key]]}")


def parse(data: bytes, path: str) -> dict[str, Any]:
    """The file's keys, each checked for its kind."""
    import tomllib  # A delivery reads the cache instead, as it does without the imports below.

    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: it is not UTF-8; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path}: {error}") from None
    # First, as a later format may have settings that this one has not.
    if type(found := table.get("format")) is int and found > FORMAT:
        raise SettingsError(f"{path}: format {found} needs a newer crmpy")
    check_keys(table, _KINDS, path)
    for key, value in table.items():
        if not _fits(value, _KINDS[key]):
            raise SettingsError(f"{path}: {key} must be {_WANTED[_KINDS[key]]}, not {value!r}")
    for name in (*TABLES, ALIASES):
        # TOML gives a key to the table above it, which catches whoever appends a line.
        ours = {*TUNING_KEYS, "classifier"} - ({"allow"} if name in TABLES else set())
        if strays := sorted(table.get(name, {}).keys() & ours):
            raise SettingsError(f"{path}: move {strays[0]} above the [{name}] line")
    aliases = table.get(ALIASES, {})
    if not all(_fits(names, list) for names in aliases.values()):
        raise SettingsError(f'{path}: write each alias as "ann@example.org" = ["a@example.org"]')
    check_aliases(aliases, f"{path} [{ALIASES}]")
    for key in _STAGES:
        if key in table:
            table[key] = table[key].strip().lower()
    return table


def _fits(value: Any, kind: type) -> bool:
    if kind is float:
        return type(value) in (int, float) and value == value
    if kind is list:
        return type(value) is list and all(type(item) is str and item.strip() for item in value)
    if kind is int:
        return type(value) is int and value >= 0
    return type(value) is kind


def with_recipe(text: str, recipe: Recipe, new_database: bool) -> str:
    """A settings file's text naming this recipe, with the user's other lines as they were."""
    import json

    stages = {key: getattr(recipe, key) for key in _STAGES}
    usual = vars(Recipe(**stages))
    named = stages | {key: value for key, value in vars(recipe).items() if value != usual[key]}
    if new_database and not text:  # Spares every new database the import of a TOML editor.
        return _TEMPLATE + "".join(f"{key} = {json.dumps(named[key])}\n" for key in named)
    import tomlkit

    document = tomlkit.parse(text)
    for key in RECIPE_KEYS.keys() - named.keys():
        document.pop(key, None)
    document.update(named)
    return tomlkit.dumps(document)
