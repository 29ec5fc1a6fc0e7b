from functools import partial
from typing import Any

import click

from crmpy.cli.loop import exit_on_sigterm, warn
from crmpy.cli.options import db_option, given, user_option
from crmpy.errors import printable

_folder_option = partial(click.option, metavar="FOLDER", multiple=True)


@click.command("watch")
@click.argument("account", required=False)
@db_option
@user_option
@click.option("--once", is_flag=True, help="Scan once and exit, for cron.")
@click.option("--interval", type=float, metavar="SECONDS", help="Between scans. Default: 30.")
@click.option(
    "--file-spam/--no-file-spam", default=None, help="Move new, unread spam from the inbox to Junk."
)
@_folder_option("--junk", help="A Junk folder that is not found by itself. Repeatable.")
@_folder_option("--unsure", help="Likewise, an Unsure folder.")
@_folder_option("--trash", help="Likewise, a Trash folder.")
@_folder_option("--ignore", help="A folder that takes no part.")
@click.option("--password-file", metavar="FILE", help="Default: $CRMPY_IMAP_PASSWORD.")
@click.option("--password-command", metavar="COMMAND", help="Prints the password.")
@click.option("--oauth2/--no-oauth2", default=None, help="The password is an access token.")
@click.option("--ca-file", metavar="FILE", help="Trust these certificates, not the system's.")
@click.option("--tls/--no-tls", default=None, help="TLS can be left out on loopback only.")
def command(db: str | None, user: str | None, once: bool, **choices: Any) -> None:
    """Learn from mail moved between folders.

    ACCOUNT is a Maildir, imaps://USER@HOST, or imap://USER@HOST for STARTTLS. Moving mail into
    Junk trains spam; out of Junk or Unsure, ham. Deleting trains nothing. The first run only
    records where mail is. Options can also go in crmpy.toml's [watch] table.

    \b
    Examples:
      crmpy watch ~/Maildir
      crmpy watch --once ~/Maildir
      crmpy watch imaps://ann@mail.example.org --password-command 'pass mail' --file-spam
    """
    from crmpy.filter import Filter
    from crmpy.gateways.watch.options import read_options
    from crmpy.gateways.watch.watcher import open_watcher

    exit_on_sigterm()
    typed = {key: value for key, value in given(choices).items() if value != ()}
    with Filter.open(db, user) as spam_filter:
        table = spam_filter.settings.tables.get("watch", {})
        options = read_options(table, spam_filter.directory, typed)
        with open_watcher(spam_filter, options, _say) as watcher:
            if once:
                watcher.scan()
            else:
                watcher.follow(options.interval, warn)


def _say(text: str) -> None:
    click.echo(printable(text))
