"""Reading, checking and writing crmpy.toml, and checking other TOML files in the same words."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from crmpy.errors import SettingsError
from crmpy.settings.aliases import alias_faults
from crmpy.settings.keys import ALIASES, RECIPE_KEYS, TABLES, TOP_KEYS, TUNING_KEYS
from crmpy.settings.keys import FILE_NAME as FILE_NAME
from crmpy.settings.keys import FORMAT as FORMAT
from crmpy.settings.lines import line_of, read_text
from crmpy.settings.recipe import Recipe

_STAGES = ("classifier", "hash", "token_hash", "store")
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

# Spam that a user reports, from a sender whom nobody knows as good, also trains the shared model.
# share_reports = true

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


def refusal(path: str, section: str, key: str, why: str, holding: str = "") -> SettingsError:
    """An error that names the key's line. `section` is its table, or "" for the top."""
    number = line_of(read_text(path), section, key, holding)
    return SettingsError(f"{path}: line {number}: {why}" if number else f"{path}: {why}")


def advice(path: str, key: str, value: str) -> str:
    """How to set a key of the top, in words that fit the file as it is."""
    if number := line_of(read_text(path), "", key):
        return f"change line {number} of {path} to {key} = {value}"
    return f"put {key} = {value} at the top of {path}"


def how_to_move(path: str, section: str, key: str) -> str:
    """TOML gives a key to the table above it, which catches whoever appends a line."""
    if number := line_of(read_text(path), "", key):
        return f"{key} does not belong under [{section}]; merge it into line {number}"
    return f"move {key} above the [{section}] line, and above any other table"


def loads(data: bytes, path: str, newest_format: int = FORMAT) -> dict[str, Any]:
    """A TOML file of ours, with its syntax and its `format` checked."""
    from crmpy.settings.syntax import read_toml  # Training one message would feel `tomllib`.

    table = read_toml(data, path)
    # Before any other key, as a later format may have settings that this one has not.
    if not _fits(found := table.get("format", 0), int):
        raise refusal(path, "", "format", f"write format = {newest_format}, with no quotes")
    if found > newest_format:
        raise refusal(path, "", "format", f"format {found} needs a newer crmpy")
    return table


def inner_table(data: bytes, path: str, section: str) -> dict[str, Any]:
    """One table of crmpy.toml, so that it can be checked whatever mistakes the rest has."""
    table = loads(data, path).get(section)
    return table if type(table) is dict else {}


def check_keys(
    table: Mapping[str, object], known: Collection[str], path: str, section: str = ""
) -> None:
    """Refuse a key that is not known, with the likely cause."""
    for key in table:
        if key not in known:
            raise _unknown_key(key, known, path, section)


def check_table(
    table: Mapping[str, object], kinds: Mapping[str, type], path: str, section: str = ""
) -> None:
    for error in _table_mistakes(table, kinds, path, section):
        raise error


def parse(data: bytes, path: str) -> dict[str, Any]:
    """crmpy.toml's keys, checked. It raises the first of `mistakes`."""
    for error in mistakes(table := loads(data, path), path):
        raise error
    return table | {key: table[key].strip().lower() for key in _STAGES if key in table}


def mistakes(table: dict[str, Any], path: str) -> Iterator[SettingsError]:
    """All that is wrong in crmpy.toml by itself, but for the keys of its TABLES."""
    yield from _table_mistakes(table, TOP_KEYS, path, "")
    tables = {it: table[it] for it in (*TABLES, ALIASES) if type(table.get(it)) is dict}
    for section, inner in tables.items():
        # [serve] has an `allow` of its own.
        misplaced = {*TUNING_KEYS, "classifier"} - ({"allow"} if section in TABLES else set())
        for key in inner:
            if key in misplaced:
                yield refusal(path, section, key, how_to_move(path, section, key))
            elif section == ALIASES and not _fits(inner[key], list):
                why = 'under [aliases], write each line as "ann@example.org" = ["a@example.org"]'
                yield refusal(path, section, key, why)
    aliases = {user: it for user, it in tables.get(ALIASES, {}).items() if _fits(it, list)}
    for user, why in alias_faults(aliases):
        yield refusal(path, ALIASES, user, why)


def _table_mistakes(
    table: Mapping[str, object], kinds: Mapping[str, type], path: str, section: str
) -> Iterator[SettingsError]:
    for key, value in table.items():
        if key not in kinds:
            yield _unknown_key(key, kinds, path, section)
        elif not _fits(value, kinds[key]):
            # Without the value, which may hold a password.
            unquote = ", with no quotes" * (type(value) is str and kinds[key] in (int, float, bool))
            yield refusal(path, section, key, f"{key} must be {_WANTED[kinds[key]]}{unquote}")


def _unknown_key(key: str, known: Collection[str], path: str, section: str) -> SettingsError:
    from difflib import get_close_matches

    if section in TABLES and key in TOP_KEYS:
        return refusal(path, section, key, how_to_move(path, section, key))
    why = f"{key[:80]!r} is not a setting" + f" of [{section}]" * bool(section)
    if nearest := get_close_matches(key[:80].lower(), list(known), n=1, cutoff=0.7):
        why += f"; did you mean {nearest[0]!r}?"
    elif known is TOP_KEYS:
        why += "; does it belong under [serve], [watch] or [fleet]?"
    else:
        why += "; is it under the right [table]?"
    return refusal(path, section, key, why)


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
