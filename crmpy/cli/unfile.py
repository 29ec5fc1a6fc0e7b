import os
from typing import Any

import click

from crmpy.cli.accounts import accounts_from, login_options, typed_options
from crmpy.cli.listing import when
from crmpy.cli.loop import say, warn
from crmpy.cli.options import db_option, user_option
from crmpy.errors import CrmpyError, SettingsError, describe
from crmpy.filter import Filter
from crmpy.watch.configuration import listed_accounts
from crmpy.watch.options import AccountOptions
from crmpy.watch.several import prefixed
from crmpy.watch.status_file import unlisted_accounts
from crmpy.watch.unfiling import unfile


@click.command("unfile")
@click.argument("accounts", metavar="[ACCOUNT]...", nargs=-1)
@db_option
@user_option
@click.option(
    "--since",
    metavar="WHEN",
    callback=when,
    help="Only what was filed since then: 12h, 7d, yesterday or 2026-04-01.",
)
@click.option("--dry-run", is_flag=True, help="Say what would be moved; change nothing.")
@login_options
def command(accounts: tuple[str, ...], db: str | None, since: float | None, **choices: Any) -> None:
    """Move back to the inbox what `crmpy watch` filed.

    Mail that you have since read, flagged or moved stays where it is. Nothing is trained, and
    what goes back is not filed again. `watch` may keep running meanwhile. With no ACCOUNT, it
    works on those that `crmpy setup` was given, and on any other Maildir that was watched.

    \b
    Examples:
      crmpy unfile --dry-run
      crmpy unfile --since yesterday ~/Maildir
    """
    with Filter.open(db, read_only=True) as shared:
        typed = typed_options(shared, choices)
        chosen = accounts_from(shared, accounts, typed) if accounts else _watched(shared, typed)
        exit_code = 0
        for options in chosen:
            user = options.user and shared.for_user(options.user).user
            tell = prefixed(options, say) if len(chosen) > 1 else say
            try:
                unfile(shared.directory, user, options, since or 0, tell, warn)
            except (CrmpyError, OSError) as error:
                if len(chosen) == 1:
                    raise
                warn(describe(error))
                exit_code = getattr(error, "exit_code", os.EX_IOERR)
    click.get_current_context().exit(exit_code)


def _watched(shared: Filter, typed: dict[str, Any]) -> list[AccountOptions]:
    user = typed.get("user")
    listed = [it for it in listed_accounts(shared.directory) if user in (None, it.user)]
    chosen = accounts_from(shared, (), typed) if listed else []
    for status in unlisted_accounts(shared.directory):
        is_chosen = any((it.name, it.user) == (status.account, status.user) for it in chosen)
        if is_chosen or user not in (None, status.user):
            continue
        if os.path.isdir(status.account):
            chosen.append(AccountOptions(status.account, status.user, dry_run=typed["dry_run"]))
        else:
            # How to log in to it was on a command line, which is not kept.
            warn(f"{status.account} was watched too: to unfile there, name it as you did for watch")
    if not chosen:
        raise SettingsError("name a Maildir or imaps://USER@HOST that crmpy watch has filed in")
    return chosen
