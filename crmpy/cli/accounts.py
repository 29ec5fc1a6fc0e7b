"""What `watch`, `unfile` and `setup` share: the options that describe an account."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import click

from crmpy.cli.options import Decorated, given
from crmpy.database.configuration import read_table
from crmpy.errors import printable
from crmpy.filter import Filter
from crmpy.watch.configuration import read_options
from crmpy.watch.options import PASSWORD_VARIABLE, AccountOptions

_folder_option = partial(click.option, metavar="FOLDER", multiple=True)
_FOLDER_OPTIONS = (
    _folder_option("--junk", help="A Junk folder that is not found by itself. Repeatable."),
    _folder_option("--unsure", help="Likewise, an Unsure folder."),
    _folder_option("--trash", help="Likewise, a Trash folder."),
    _folder_option("--sent", help="Likewise, a folder of sent mail."),
    _folder_option("--good", help="A folder that surely holds good mail."),
    _folder_option("--ignore", help="A folder that takes no part."),
)
_LOGIN_OPTIONS = (
    click.option("--password-file", metavar="FILE", help="Default: $CRMPY_IMAP_PASSWORD, or ask."),
    click.option("--password-command", metavar="COMMAND", help="Prints the password."),
    click.option("--oauth2/--no-oauth2", default=None, help="The password is an access token."),
    click.option("--ca-file", metavar="FILE", help="Trust these certificates, not the system's."),
    click.option("--tls/--no-tls", default=None, help="TLS can be left out on loopback only."),
)


def account_options(command: Decorated) -> Decorated:
    """Take them as **choices, and pass those to `typed_options`."""
    return _with_options(command, (*_FOLDER_OPTIONS, *_LOGIN_OPTIONS))


def login_options(command: Decorated) -> Decorated:
    """Those of `account_options` that say how to log in."""
    return _with_options(command, _LOGIN_OPTIONS)


def _with_options(command: Decorated, options: Sequence[Callable[[Any], Any]]) -> Decorated:
    for option in reversed(options):
        command = option(command)
    return command


def typed_options(shared: Filter, choices: dict[str, Any]) -> dict[str, Any]:
    typed = {key: value for key, value in given(choices).items() if value != ()}
    if "user" in typed:
        typed["user"] = shared.for_user(typed["user"]).user
    return typed


def accounts_from(
    shared: Filter, named: Sequence[str], typed: dict[str, Any]
) -> list[AccountOptions]:
    table = read_table(shared.directory).get("watch", {})
    return [_with_password(it) for it in read_options(table, shared.directory, named, typed)]


def _with_password(options: AccountOptions) -> AccountOptions:
    known = options.has_stored_password or PASSWORD_VARIABLE in os.environ
    if known or not (options.is_imap and has_terminal()):
        return options
    password = click.prompt(f"Password for {printable(options.name)}", hide_input=True, err=True)
    return replace(options, typed_password=password)


def has_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()
