"""The options of `crmpy watch`: the command line's, over those of crmpy.toml's [watch] table."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from crmpy.errors import SettingsError, UnavailableError
from crmpy.gateways.watch.account import Account
from crmpy.gateways.watch.maildir import Maildir
from crmpy.gateways.watch.roles import Role
from crmpy.settings.secret import first_line, read_password
from crmpy.settings.toml import check_table

PASSWORD_VARIABLE = "CRMPY_IMAP_PASSWORD"
_PASSWORD_KEYS = ("password_file", "password_command")
_NAMED_ROLES = (Role.JUNK, Role.UNSURE, Role.TRASH, Role.IGNORE)
_KINDS: dict[str, type] = {
    **dict.fromkeys(("account", "ca_file", *_PASSWORD_KEYS), str),
    **dict.fromkeys(("file_spam", "oauth2", "tls"), bool),
    **dict.fromkeys(map(str, _NAMED_ROLES), list),
    "interval": float,
}


@dataclass(frozen=True)
class Options:
    account: str
    interval: float = 30
    file_spam: bool = False
    junk: Sequence[str] = ()
    unsure: Sequence[str] = ()
    trash: Sequence[str] = ()
    ignore: Sequence[str] = ()
    password_file: str | None = None
    password_command: str | None = None
    oauth2: bool = False
    ca_file: str | None = None
    tls: bool = True

    def open_account(self) -> Account:
        chosen = {role: getattr(self, role) for role in _NAMED_ROLES}
        if "://" not in self.account:
            return Maildir(self.account, chosen)
        from crmpy.gateways.watch.imap import Imap, parse_login

        login = parse_login(self.account, self.ca_file, self.tls)
        return Imap(login, self.password, self.oauth2, chosen)

    def password(self) -> str:
        """Asked for at each login, so that a command can hand out a fresh token."""
        if self.password_file:
            return read_password(self.password_file)
        if self.password_command:
            result = subprocess.run(self.password_command, shell=True, stdout=subprocess.PIPE)
            if result.returncode:
                raise UnavailableError(f"the password command exited with {result.returncode}")
            return first_line(result.stdout, "the password command")
        if PASSWORD_VARIABLE in os.environ:
            return first_line(os.environb[PASSWORD_VARIABLE.encode()], PASSWORD_VARIABLE)
        raise SettingsError(
            f"give the password with --password-file, --password-command or ${PASSWORD_VARIABLE}"
        )


def read_options(table: Mapping[str, object], directory: str, given: Mapping[str, Any]) -> Options:
    """`given` holds what was typed. A path in the table is relative to `directory`."""
    values: dict[str, Any] = dict(table)
    for role in _NAMED_ROLES:
        if isinstance(values.get(role), str):
            values[role] = [values[role]]
    check_table(values, _KINDS, "crmpy.toml [watch]")
    for key in values.keys() & {"account", "ca_file", "password_file"}:
        if "://" not in values[key]:
            values[key] = os.path.join(directory, os.path.expanduser(values[key]))
    if "account" in values and given.get("account", values["account"]) != values["account"]:
        # The table is about another account, whose password must not go to this server.
        values = {}
    elif given.keys() & _PASSWORD_KEYS:
        values = {key: value for key, value in values.items() if key not in _PASSWORD_KEYS}
    values.update(given)
    if "account" not in values:
        raise SettingsError("name a Maildir or imaps://USER@HOST, here or as [watch]'s account")
    if values.keys() >= {*_PASSWORD_KEYS}:
        raise SettingsError("give a password file or a password command, not both")
    options = Options(**values)
    if not 0 < options.interval <= 86_400:
        raise SettingsError(f"interval must be above 0 and at most 86400, not {options.interval}")
    return options
