import os
from typing import Any

import click

from crmpy.cli.accounts import accounts_from, login_options, typed_options
from crmpy.cli.listing import when
from crmpy.cli.loop import say, warn
from crmpy.cli.options import db_option, user_option
from crmpy.errors import CrmpyError, describe
from crmpy.filter import Filter
from crmpy.watch.several import prefixed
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
    works on those that `crmpy setup` was given.

    \b
    Examples:
      crmpy unfile --dry-run
      crmpy unfile --since yesterday ~/Maildir
    """
    with Filter.open(db, read_only=True) as shared:
        chosen = accounts_from(shared, accounts, typed_options(shared, choices))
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
