import os
from typing import Any

import click

from crmpy.cli.listing import named_user
from crmpy.cli.loop import exit_on_sigterm
from crmpy.cli.quarantine import open_quarantine, sending_options
from crmpy.errors import SettingsError, printable
from crmpy.quarantine.digest import Digest, send_digests
from crmpy.server.settings import serve_table, table_option
from crmpy.settings.keys import FILE_NAME
from crmpy.wording import counted

_EXAMPLES = {"public_url": '"https://spam.example.org"', "local_domains": '["example.org"]'}
_MOST_NAMED = 5


def _required(directory: str, name: str) -> Any:
    table = serve_table(directory)
    if not (value := name in table and table_option(directory, name, table[name])):
        raise SettingsError(
            f"{os.path.join(directory, FILE_NAME)}: digests need a line like "
            f"{name} = {_EXAMPLES[name]} under [serve]"
        )
    return value


def _report(digest: Digest, dry_run: bool) -> None:
    if digest.refusal:
        said = f"crmpy: the digest for {digest.address} was refused: {digest.refusal}"
        click.echo(printable(said), err=True)
        return
    verb = "Would tell" if dry_run else "Told"
    click.echo(printable(f"{verb} {digest.address} of {counted(digest.count)}."))
    for held in digest.listed if dry_run else ():
        click.echo(
            printable(f"  {held.pr:7.2f}  {held.sender or held.envelope_sender}  {held.subject}")
        )


@click.command("digest")
@click.option("--dry-run", is_flag=True, help="Show what would be sent, and send nothing.")
@click.option("--user", metavar="NAME", callback=named_user, help="Only this user's digest.")
@sending_options
def command(dry_run: bool, user: str, **choices: Any) -> int:
    """Mail each user a list of their newly held messages.

    It has a link to their own page, where they can release them. It needs public_url and
    local_domains in crmpy.toml's [serve] table. No message is listed twice.

    \b
    Examples:
      crmpy digest --dry-run
      crmpy digest --user bob@example.org
    """
    exit_on_sigterm(runs_forever=False)  # So that what has been sent is noted.
    shared, settings = open_quarantine(choices)
    public_url, domains = (_required(shared.directory, name) for name in _EXAMPLES)
    code, anyone, skipped = os.EX_OK, False, []
    with shared:
        for digest in send_digests(shared, settings, public_url, domains, user, dry_run):
            anyone = True
            if digest.address:
                _report(digest, dry_run)
            else:
                skipped.append(digest.user)
            code = os.EX_UNAVAILABLE if digest.refusal else code
    if skipped:
        named = ", ".join(skipped[:_MOST_NAMED])
        named += f" and {len(skipped) - _MOST_NAMED:,} more" * (len(skipped) > _MOST_NAMED)
        click.echo(printable(f"No address in local_domains, so no digest: {named}."), err=True)
    if not anyone:
        click.echo(f"Nothing new is held{f' for {user}' * bool(user)}.", err=True)
    return code
