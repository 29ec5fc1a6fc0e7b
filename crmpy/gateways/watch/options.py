"""The options of each account: the command line's, over those of crmpy.toml's [watch] table."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crmpy.errors import SettingsError, UnavailableError
from crmpy.gateways.watch.account import Account
from crmpy.gateways.watch.maildir import Maildir
from crmpy.gateways.watch.roles import Chosen, Role
from crmpy.settings.secret import first_line, read_password
from crmpy.settings.toml import check_table

PASSWORD_VARIABLE = "CRMPY_IMAP_PASSWORD"
PASSWORD_KEYS = ("password_file", "password_command")
PATH_KEYS = ("account", "ca_file", "password_file")
NAMED_ROLES = (Role.JUNK, Role.UNSURE, Role.TRASH, Role.SENT, Role.GOOD, Role.IGNORE)
_KINDS: dict[str, type] = {
    **dict.fromkeys(("account", "user", "ca_file", *PASSWORD_KEYS), str),
    **dict.fromkeys(("file_spam", "file_unsure", "oauth2", "tls"), bool),
    **dict.fromkeys(map(str, NAMED_ROLES), list),
    "interval": float,
}


@dataclass(frozen=True)
class Options:
    account: str
    user: str | None = None
    interval: float = 30
    file_spam: bool = False
    file_unsure: bool = False
    junk: Sequence[str] = ()
    unsure: Sequence[str] = ()
    trash: Sequence[str] = ()
    sent: Sequence[str] = ()
    good: Sequence[str] = ()
    ignore: Sequence[str] = ()
    password_file: str | None = None
    password_command: str | None = None
    typed_password: str | None = field(default=None, repr=False)
    oauth2: bool = False
    ca_file: str | None = None
    tls: bool = True

    @property
    def is_imap(self) -> bool:
        return "://" in self.account

    @property
    def has_stored_password(self) -> bool:
        return bool(self.password_file or self.password_command)

    @property
    def chosen(self) -> Chosen:
        return {role: getattr(self, role) for role in NAMED_ROLES}

    @property
    def filed_roles(self) -> list[Role]:
        return [Role.JUNK] * self.file_spam + [Role.UNSURE] * self.file_unsure

    def open_account(self) -> Account:
        if not self.is_imap:
            return Maildir(self.account, self.chosen)
        # imapclient and ssl would double the time of a Maildir's `watch --once`.
        from crmpy.gateways.watch.imap import Imap
        from crmpy.gateways.watch.imap_session import Session, parse_login

        login = parse_login(self.account, self.ca_file, self.tls)
        return Imap(Session(login, self.password, self.oauth2), self.chosen)

    def password(self) -> str:
        """Asked for at each login, so that a command can hand out a fresh token."""
        if self.password_file:
            return read_password(self.password_file)
        if self.password_command:
            result = subprocess.run(self.password_command, shell=True, stdout=subprocess.PIPE)
            if result.returncode:
                raise UnavailableError(f"the password command exited with {result.returncode}")
            return first_line(result.stdout, "the password command")
        if self.typed_password:
            return self.typed_password
        if PASSWORD_VARIABLE in os.environ:
            return first_line(os.environb[PASSWORD_VARIABLE.encode()], PASSWORD_VARIABLE)
        raise SettingsError(
            f"give the password with --password-file, --password-command or ${PASSWORD_VARIABLE}"
        )


def same_account(one: str, other: str) -> bool:
    if "://" in one + other:
        return one.rstrip("/") == other.rstrip("/")
    return os.path.realpath(os.path.expanduser(one)) == os.path.realpath(os.path.expanduser(other))


def read_options(
    table: Mapping[str, object], directory: str, named: Sequence[str], given: Mapping[str, Any]
) -> list[Options]:
    """Those of the `named` accounts, or else of the table's. `given` holds the typed options.

    One account's keys never serve another, whose server must not get its password.
    """
    own, listed = _read_table(table, directory)
    defaults = {} if "account" in own else own
    if "user" in given:
        listed = [it for it in listed if it.get("user") == given["user"]]
    stored = [own, *listed] if "account" in own else listed
    if named:
        stored = [
            next((it for it in stored if same_account(it["account"], name)), {"account": name})
            for name in dict.fromkeys(named)
        ]
    if not stored:
        raise SettingsError("name a Maildir or imaps://USER@HOST, here or as [watch]'s account")
    if given.keys() & PASSWORD_KEYS:
        _check_one_server(stored)
    elif defaults.keys() & PASSWORD_KEYS or PASSWORD_VARIABLE in os.environ:
        _check_one_server([it for it in stored if not it.keys() & PASSWORD_KEYS])
    return [_checked(_overlay(_overlay(defaults, values), given)) for values in stored]


def _read_table(
    table: Mapping[str, object], directory: str
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    own = dict(table)
    listed = own.pop("accounts", [])
    if not isinstance(listed, list) or not all(
        type(it) is dict and "account" in it for it in listed
    ):
        raise SettingsError("crmpy.toml: each [[watch.accounts]] table needs an account")
    return _read_keys(own, directory), [_read_keys(dict(it), directory) for it in listed]


def _read_keys(values: dict[str, Any], directory: str) -> dict[str, Any]:
    for role in NAMED_ROLES:
        if isinstance(values.get(role), str):
            values[role] = [values[role]]
    check_table(values, _KINDS, "crmpy.toml [watch]")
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
            "one password would go to several servers: give each account its own, in a "
            "[[watch.accounts]] table of crmpy.toml or in a `crmpy setup` of its own"
        )


def _checked(values: Mapping[str, Any]) -> Options:
    if values.keys() >= {*PASSWORD_KEYS}:
        raise SettingsError("give a password file or a password command, not both")
    options = Options(**values)
    if not 0 < options.interval <= 86_400:
        raise SettingsError(f"interval must be above 0 and at most 86400, not {options.interval}")
    return options
