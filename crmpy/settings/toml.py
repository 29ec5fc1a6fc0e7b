"""Reading, checking and writing crmpy.toml."""

from __future__ import annotations

from crmpy.errors import SettingsError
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
    "allow": list,
    "deny": list,
}
TABLES = ("serve", "watch", "fleet")
_KINDS: dict[str, type] = {"format": int, **RECIPE_KEYS, **TUNING_KEYS}
_KINDS.update(dict.fromkeys(TABLES, dict))
_WANTED = {
    str: "text in quotes",
    int: "a whole number, 0 or more",
    float: "a number",
    bool: "true or false",
    list: 'a list of texts, like ["a@example.org"]',
    dict: "a table",
}

TEMPLATE = f"""\
format = {FORMAT}

# pR at or above good_threshold is good; at or below spam_threshold, spam.
# Left out, they are the classifier's own, which `crmpy status` shows.
# good_threshold = 5.0
# spam_threshold = -5.0

# Mail that skips the classifier: by sender, sender's domain, or text in a header.
# allow = ["alice@example.org", "example.com", "List-Id: announce.example.net"]
# deny = []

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


def parse(data: bytes, path: str) -> dict[str, Any]:
    """The file's keys, each checked for its kind."""
    import tomllib

    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: it is not UTF-8; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path}: {error}") from None
    check_keys(table, _KINDS, path)
    for key, value in table.items():
        if not _fits(value, _KINDS[key]):
            raise SettingsError(f"{path}: {key} must be {_WANTED[_KINDS[key]]}, not {value!r}")
    if table.get("format", FORMAT) > FORMAT:
        raise SettingsError(f"{path}: format {table['format']} needs a newer crmpy")
    for name in TABLES:
        # TOML gives a key to the table above it, which catches whoever appends a line.
        if strays := sorted(table.get(name, {}).keys() & {*TUNING_KEYS, "classifier"} - {"allow"}):
            raise SettingsError(f"{path}: move {strays[0]} above the [{name}] line")
    for key in ("classifier", "hash", "token_hash", "store"):
        if key in table:
            table[key] = table[key].strip().lower()
    return table


def _fits(value: Any, kind: type) -> bool:
    if kind is float:
        return type(value) in (int, float) and value == value
    if kind is list:
        return type(value) is list and all(type(item) is str and item.strip() for item in value)
    return type(value) is kind and (kind is not int or value >= 0)


def with_recipe(text: str, recipe: Recipe | None) -> str:
    """The file's text naming this recipe, or none, with the user's other lines as they were."""
    import tomlkit

    document = tomlkit.parse(text)
    for key in RECIPE_KEYS:
        document.pop(key, None)
    if recipe:
        usual = vars(Recipe(recipe.classifier))
        for key, value in vars(recipe).items():
            if value != usual[key] or key in ("classifier", "hash", "token_hash", "store"):
                document[key] = value
    return tomlkit.dumps(document)
