from typing import Any

import click

from crmpy.cli.accounts import account_options, accounts_from, typed_options
from crmpy.cli.loop import exit_on_sigterm, warn
from crmpy.cli.options import db_option, user_option
from crmpy.errors import printable
from crmpy.filter import Filter
from crmpy.watch.several import watch_accounts


@click.command("watch")
@click.argument("accounts", metavar="[ACCOUNT]...", nargs=-1)
@db_option
@user_option
@click.option("--once", is_flag=True, help="Scan once and exit, for cron.")
@click.option("--interval", type=float, metavar="SECONDS", help="Between scans. Default: 30.")
@click.option(
    "--file-spam/--no-file-spam", default=None, help="Move new, unread spam from the inbox to Junk."
)
@click.option(
    "--file-unsure/--no-file-unsure", default=None, help="Likewise, unsure mail to Unsure."
)
@account_options
def command(accounts: tuple[str, ...], db: str | None, once: bool, **choices: Any) -> None:
    """Learn from mail moved between folders.

    ACCOUNT is a Maildir, imaps://USER@HOST, or imap://USER@HOST for STARTTLS. With none, it
    follows those that `crmpy setup` was given. Moving mail into Junk trains spam; out of Junk or
    Unsure, ham. Deleting trains nothing. The first run only records where mail is. Options can
    also go in crmpy.toml's [watch] table.

    \b
    Examples:
      crmpy watch --file-spam
      crmpy watch --once ~/Maildir
      crmpy watch imaps://ann@mail.example.org --password-command 'pass mail' --file-spam
    """
    exit_on_sigterm()
    with Filter.open(db) as shared:
        chosen = accounts_from(shared, accounts, typed_options(shared, choices))
        watch_accounts(shared, chosen, once, _say, warn)


def _say(text: str) -> None:
    click.echo(printable(text))
