"""Each account's options: the command line's, over accounts.toml's, over [watch] in crmpy.toml.

The accounts have a file of their own because `setup` writes them, and a table at the end of
crmpy.toml would swallow any line that the user then adds there.
"""

import os
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from crmpy.database.configuration import read_or_empty
from crmpy.errors import SettingsError
from crmpy.settings.toml import check_keys, check_table
from crmpy.watch.options import NAMED_ROLES, PASSWORD_VARIABLE, Options

FILE_NAME = "accounts.toml"
FORMAT = 1
PASSWORD_KEYS = ("password_file", "password_command")
PATH_KEYS = ("account", "ca_file", "password_file")
_KINDS: dict[str, type] = {
    **dict.fromkeys(("account", "user", "ca_file", *PASSWORD_KEYS), str),
    **dict.fromkeys(("file_spam", "file_unsure", "oauth2", "tls"), bool),
    **dict.fromkeys(map(str, NAMED_ROLES), list),
    "interval": float,
}


def read_options(
    table: Mapping[str, object], directory: str, named: Sequence[str], given: Mapping[str, Any]
) -> list[Options]:
    """Those of the `named` accounts, or else of the stored ones. `given` holds the typed options.

    One account's keys never serve another, whose server must not get its password.
    """
    own = _read_keys(dict(table), directory, "crmpy.toml [watch]")
    defaults = {} if "account" in own else own
    stored = stored_accounts(directory)
    if "user" in given:
        stored = [it for it in stored if it.get("user") == given["user"]]
    if "account" in own:
        twin = next((it for it in stored if same_account(it["account"], own["account"])), {})
        stored = [_overlay(own, twin), *(it for it in stored if it is not twin)]
    if named:
        stored = [
            next((it for it in stored if same_account(it["account"], name)), {"account": name})
            for name in dict.fromkeys(named)
        ]
    if not stored:
        raise SettingsError("name a Maildir or imaps://USER@HOST, or run crmpy setup first")
    if given.keys() & PASSWORD_KEYS:
        _check_one_server(stored)
    elif defaults.keys() & PASSWORD_KEYS or PASSWORD_VARIABLE in os.environ:
        _check_one_server([it for it in stored if not it.keys() & PASSWORD_KEYS])
    return [_checked(_overlay(_overlay(defaults, values), given)) for values in stored]


def stored_accounts(directory: str) -> list[dict[str, Any]]:
    """The tables of accounts.toml, checked, and with whole paths."""
    path = os.path.join(directory, FILE_NAME)
    try:
        document = tomllib.loads(read_or_empty(directory, FILE_NAME).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path}: {error}") from None
    check_keys(document, ("format", "accounts"), path)
    if document.get("format", FORMAT) != FORMAT:
        raise SettingsError(
            f"{path}: format is {document['format']!r}, but this crmpy reads {FORMAT}"
        )
    tables = document.get("accounts", [])
    if type(tables) is not list or not all(type(it) is dict and "account" in it for it in tables):
        raise SettingsError(f"{path}: each [[accounts]] table needs an account")
    return [_read_keys(table, directory, path) for table in tables]


def same_account(one: str, other: str) -> bool:
    if "://" in one + other:
        return one.rstrip("/") == other.rstrip("/")
    return os.path.realpath(os.path.expanduser(one)) == os.path.realpath(os.path.expanduser(other))


def _read_keys(values: dict[str, Any], directory: str, where: str) -> dict[str, Any]:
    for role in NAMED_ROLES:
        if isinstance(values.get(role), str):
            values[role] = [values[role]]
    check_table(values, _KINDS, where)
    for key in values.keys() & PATH_KEYS:
        if "://" not in values[key]:
            values[key] = os.path.join(directory, os.path.expanduser(values[key]))
    return values


def _overlay(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    replaced = PASSWORD_KEYS if above.keys() & PASSWORD_KEYS else ()
    return {**{key: value for key, value in below.items() if key not in replaced}, **above}


def _check_one_server(sharing_a_password: Sequence[Mapping[str, Any]]) -> None:
    urls = [it["account"] for it in sharing_a_password if "://" in it["account"]]
    if len({url.rpartition("@")[2].rstrip("/").lower() for url in urls}) > 1:
        raise SettingsError(
            "one password would go to several servers: give each account its own, "
            f"in a crmpy setup of its own or in {FILE_NAME}"
        )


def _checked(values: Mapping[str, Any]) -> Options:
    if values.keys() >= {*PASSWORD_KEYS}:
        raise SettingsError("give a password file or a password command, not both")
    options = Options(**values)
    if not 0 < options.interval <= 86_400:
        raise SettingsError(f"interval must be above 0 and at most 86400, not {options.interval}")
    return options
