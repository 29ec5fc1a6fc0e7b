from typing import Any

import click

from crmpy.cli.accounts import account_options, accounts_from, typed_options
from crmpy.cli.loop import exit_on_sigterm, say, warn
from crmpy.cli.options import db_option, user_option
from crmpy.errors import SettingsError
from crmpy.filter import Filter
from crmpy.watch.configuration import parse_learn_after
from crmpy.watch.options import parse_duration
from crmpy.watch.several import watch_accounts


def _duration(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else parse_duration(text)
    except SettingsError as error:
        raise click.BadParameter(str(error)) from None


def _learn_after(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    try:
        parse_learn_after("never" if text is None else text)
    except SettingsError as error:
        raise click.BadParameter(str(error)) from None
    return text


@click.command("watch")
@click.argument("accounts", metavar="[ACCOUNT]...", nargs=-1)
@db_option
@user_option
@click.option("--once", is_flag=True, help="Scan once and exit, for cron.")
@click.option(
    "--dry-run", is_flag=True, help="Say what would be filed and learned; change nothing."
)
@click.option("--interval", type=float, metavar="SECONDS", help="Between scans. Default: 30.")
@click.option(
    "--learn-after",
    metavar="TIME",
    callback=_learn_after,
    help="Learn from mail that has stayed in Junk, or been read and kept, this long. "
    "Default: 3d. With `never`, only moves train.",
)
@click.option(
    "--sweep",
    metavar="TIME",
    callback=_duration,
    help="Also file unread inbox mail up to this old, as in 14d. Turns on --file-spam.",
)
@click.option(
    "--file-spam/--no-file-spam", default=None, help="Move new, unread spam from the inbox to Junk."
)
@click.option(
    "--file-unsure/--no-file-unsure", default=None, help="Likewise, unsure mail to Unsure."
)
@account_options
def command(accounts: tuple[str, ...], db: str | None, once: bool, **choices: Any) -> None:
    """Learn from how mail is sorted, and file spam.

    ACCOUNT is a Maildir, imaps://USER@HOST, or imap://USER@HOST for STARTTLS. With none, it
    follows those that `crmpy setup` was given. Moving mail into Junk trains spam; out of Junk or
    Unsure, ham. It also learns from new mail that stays where it is. Deleting trains nothing.
    The first run only records where mail is. Options can also go in crmpy.toml's [watch] table.

    \b
    Examples:
      crmpy watch --file-spam
      crmpy watch --once --sweep 14d --dry-run
      crmpy watch --once ~/Maildir
      crmpy watch imaps://ann@mail.example.org --password-command 'pass mail' --file-spam
    """
    exit_on_sigterm(runs_forever=not once)
    with Filter.open(db, read_only=choices["dry_run"]) as shared:
        chosen = accounts_from(shared, accounts, typed_options(shared, choices))
        for options in chosen:
            if options.sweep is not None and not options.filed_roles:
                raise SettingsError(f"{options.name}: filing is off, so --sweep needs --file-spam")
        if choices["dry_run"]:
            say("dry run: nothing will be changed" + ("" if once else "; Ctrl-C ends it"))
        watch_accounts(shared, chosen, once, say, warn)
