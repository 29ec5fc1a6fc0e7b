"""Each account's options: the command line's, over accounts.toml's, over [watch] in crmpy.toml.

The accounts have a file of their own because `setup` writes them, and a table at the end of
crmpy.toml would swallow any line that the user then adds there.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from crmpy.database.configuration import read_or_empty, read_table
from crmpy.database.files import replace_file, write_lock
from crmpy.errors import SettingsError
from crmpy.settings import toml
from crmpy.watch.options import NAMED_ROLES, PASSWORD_VARIABLE, AccountOptions, parse_duration

FILE_NAME = "accounts.toml"
FORMAT = 1
PASSWORD_KEYS = ("password_file", "password_command")
PATH_KEYS = ("account", "ca_file", "password_file")
_NEW_FILE = f"# What `crmpy watch` follows.\nformat = {FORMAT}\n"
# TOML holds only UTF-8, so a path or a name in another encoding is a table with this one key.
_ESCAPED = "percent_encoded"
_KINDS: dict[str, type] = {
    **dict.fromkeys(("account", "user", "ca_file", "learn_after", *PASSWORD_KEYS), str),
    **dict.fromkeys(("file_spam", "file_unsure", "oauth2", "tls"), bool),
    **dict.fromkeys(map(str, NAMED_ROLES), list),
    "interval": float,
}


def read_options(
    table: Mapping[str, object], directory: str, named: Sequence[str], given: Mapping[str, Any]
) -> list[AccountOptions]:
    """Those of the `named` accounts, or else of the stored ones. `given` holds the typed options.

    One account's keys never serve another, whose server must not get its password.
    """
    if accounts := _options(table, directory, named, given):
        return accounts
    raise SettingsError("name a Maildir or imaps://USER@HOST, or run crmpy setup first")


def listed_accounts(
    directory: str, table: Mapping[str, object] | None = None
) -> list[AccountOptions]:
    """Those that `crmpy watch` follows when it is given none. `table` is [watch], if at hand."""
    if table is None:
        table = read_table(directory).get("watch", {})
    return _options(table, directory, (), {})


def _options(
    table: Mapping[str, object], directory: str, named: Sequence[str], given: Mapping[str, Any]
) -> list[AccountOptions]:
    own = _read_keys(dict(table), os.path.join(directory, toml.FILE_NAME), "watch")
    defaults = {} if "account" in own else own
    stored = stored_accounts(directory)
    if "user" in given:
        stored = [it for it in stored if it.get("user") == given["user"]]
    if "account" in own:
        twin = next((it for it in stored if same_account(it["account"], own["account"])), {})
        stored = [_overlay(own, twin), *(it for it in stored if it is not twin)]
    stored = [it | {"is_listed": True} for it in stored]
    if named:
        stored = [
            next((it for it in stored if same_account(it["account"], name)), {"account": name})
            for name in dict.fromkeys(named)
        ]
    if given.keys() & PASSWORD_KEYS:
        _check_one_server(stored)
    elif defaults.keys() & PASSWORD_KEYS or PASSWORD_VARIABLE in os.environ:
        _check_one_server([it for it in stored if not it.keys() & PASSWORD_KEYS])
    return [_checked(_overlay(_overlay(defaults, values), given)) for values in stored]


def stored_accounts(directory: str) -> list[dict[str, Any]]:
    """The tables of accounts.toml, checked, and with whole paths."""
    path = os.path.join(directory, FILE_NAME)
    if not (text := read_or_empty(directory, FILE_NAME)):
        return []
    document = toml.loads(text, path, FORMAT)
    toml.check_keys(document, ("format", "accounts"), path)
    tables = document.get("accounts", [])
    if type(tables) is not list or not all(type(it) is dict and "account" in it for it in tables):
        raise SettingsError(f"{path}: each [[accounts]] table needs an account")
    return [_read_keys(table, path, "accounts") for table in tables]


def remember_accounts(directory: str, accounts: Sequence[str], typed: Mapping[str, Any]) -> None:
    """Add or update each one's table in accounts.toml. The file's other lines stay."""
    import tomlkit  # It is slow to import, and `watch` never writes the file.

    def storable(value: Any) -> object:
        if isinstance(value, tuple | list):
            return list(map(storable, value))
        if not isinstance(value, str) or value.encode(errors="ignore").decode() == value:
            return value
        return tomlkit.inline_table().add(_ESCAPED, quote(os.fsencode(value)))

    with write_lock(directory):
        stored = stored_accounts(directory)
        text = read_or_empty(directory, FILE_NAME).decode("utf-8-sig")
        document = tomlkit.parse(text or _NEW_FILE)
        tables = document.setdefault("accounts", tomlkit.aot())
        for account in accounts:
            values = _with_whole_paths({"account": account, **typed}, os.getcwd())
            keys = {key: storable(value) for key, value in values.items()}
            for table, known in zip(tables, stored, strict=False):
                is_same_user = known.get("user") == typed.get("user")
                if is_same_user and same_account(known["account"], account):
                    for key in PASSWORD_KEYS if keys.keys() & PASSWORD_KEYS else ():
                        table.pop(key, None)
                    table.update(keys)
                    break
            else:
                tables.append(keys)
        replace_file(os.path.join(directory, FILE_NAME), tomlkit.dumps(document).encode())


def same_account(one: str, other: str) -> bool:
    if "://" in one + other:
        return one.rstrip("/") == other.rstrip("/")
    return os.path.realpath(os.path.expanduser(one)) == os.path.realpath(os.path.expanduser(other))


def _read_keys(values: dict[str, Any], path: str, section: str) -> dict[str, Any]:
    values = {key: _unescaped(value) for key, value in values.items()}
    for role in NAMED_ROLES:
        if isinstance(values.get(role), str):
            values[role] = [values[role]]
    toml.check_table(values, _KINDS, path, section)
    if "learn_after" in values:
        try:
            parse_learn_after(values["learn_after"])
        except SettingsError as error:
            raise toml.refusal(path, section, "learn_after", str(error)) from None
    return _with_whole_paths(values, os.path.dirname(path))


def parse_learn_after(text: str) -> float | None:
    try:
        return None if text.strip().lower() == "never" else parse_duration(text)
    except SettingsError as error:
        raise SettingsError(f"{error}, or never") from None


def _unescaped(value: Any) -> Any:
    if type(value) is list:
        return list(map(_unescaped, value))
    if type(value) is dict and type(value.get(_ESCAPED)) is str:
        return os.fsdecode(unquote_to_bytes(value[_ESCAPED]))
    return value


def _with_whole_paths(values: dict[str, Any], start: str) -> dict[str, Any]:
    for key in values.keys() & PATH_KEYS:
        if "\0" in values[key]:
            raise SettingsError(f"{key} holds a NUL character")
        if "://" not in values[key]:
            values[key] = os.path.abspath(os.path.join(start, os.path.expanduser(values[key])))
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


def _checked(values: dict[str, Any]) -> AccountOptions:
    if values.keys() >= {*PASSWORD_KEYS}:
        raise SettingsError("give a password file or a password command, not both")
    if "learn_after" in values:
        values["learn_after"] = parse_learn_after(values["learn_after"])
    values.setdefault("file_spam", values.get("sweep") is not None)
    options = AccountOptions(**values)
    if not 0 < options.interval <= 86_400:
        raise SettingsError(f"interval must be above 0 and at most 86400, not {options.interval}")
    return options
