import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from crmpy.cli.accounts import account_options, accounts_from, has_terminal, typed_options
from crmpy.cli.loop import say, warn
from crmpy.cli.options import db_option, json_option, user_option
from crmpy.cli.progress import track
from crmpy.cli.reading import Skips
from crmpy.database.location import has_ledger
from crmpy.errors import SettingsError, printable
from crmpy.filter import Filter
from crmpy.watch.configuration import read_options, remember_accounts
from crmpy.watch.options import AccountOptions
from crmpy.wording import counted


@click.command("setup")
@click.argument("accounts", metavar="ACCOUNT...", nargs=-1, required=True)
@db_option
@user_option
@json_option
@click.option(
    "--service/--no-service",
    default=None,
    help="Write a systemd user unit for `crmpy watch`. Default: ask, on a terminal.",
)
@account_options
def command(
    accounts: tuple[str, ...], db: str | None, as_json: bool, service: bool | None, **choices: Any
) -> None:
    """Learn from the mail that you have, and say how well the filter will do.

    ACCOUNT is imaps://USER@HOST, a Maildir, a Thunderbird profile, an Apple Mail folder, or an
    export from Gmail or Proton. It learns from Junk and from mail that you kept, and lists what
    seems misfiled. It changes nothing in the mailbox, unless you accept the sweep that it offers
    at the end. If it is interrupted, run it again: it goes on where it stopped.

    \b
    Examples:
      crmpy setup imaps://ann@mail.example.org
      crmpy setup ~/Maildir ~/.thunderbird
      crmpy setup imaps://ann@mail.example.org --password-command 'pass mail' --service
    """
    # These bring numpy and imapclient, which `crmpy --help` would wait for.
    from crmpy.onboarding import next_steps, report
    from crmpy.onboarding.run import set_up

    skips = Skips()
    with Filter.open(db, choices["user"]) as spam_filter:
        typed = typed_options(spam_filter, choices)
        chosen = accounts_from(spam_filter, accounts, typed)
        if any(options.user != spam_filter.user for options in chosen):
            raise SettingsError("this account was set up for one user: name them with --user")
        result = set_up(spam_filter, chosen, skips, track, warn)
        pairs = zip(chosen, result.sources, strict=True)
        watched = [it for pair in pairs for it in next_steps.watched_accounts(*pair)]
        for it in watched:
            folders = {str(role): names for role, names in it.chosen.items() if role in typed}
            remember_accounts(spam_filter.directory, [it.account], typed | folders)
        spam, ham, too_young = _totals(spam_filter)
        file_spam = next_steps.should_file(result)
        next_command = next_steps.watch_command(spam_filter, file_spam, bool(watched))
        unread = next_steps.unread_in_inboxes(result) if file_spam and not too_young else 0
        sweep = next_steps.sweep_command(spam_filter) if unread else None
        if not as_json:
            ending = report.ending(too_young, next_command, file_spam, bool(watched))
            for line in *report.as_lines(result), *ending:
                click.echo(printable(line))
        unit = None
        try:
            if service or (service is None and watched and not as_json):
                arguments = next_steps.service_arguments(spam_filter, file_spam)
                unit = _write_service(spam_filter, arguments, bool(service), as_json)
        finally:
            if as_json:
                data = {"database": spam_filter.directory, **report.as_data(result)}
                data |= {"totals": {"spam": spam, "ham": ham}, "skipped": skips.count}
                data |= {"next": next_command, "sweep": sweep, "service": unit}
                click.echo(json.dumps(data, indent=2))
        if sweep and not as_json:
            _offer_sweep(spam_filter, watched, unread, sweep)
    skips.finish(1, accounts)


def _totals(spam_filter: Filter) -> tuple[int, int, str]:
    return spam_filter.totals() if has_ledger(spam_filter.directory) else (0, 0, "no training")


def _offer_sweep(
    spam_filter: Filter, accounts: Sequence[AccountOptions], unread: int, line: str
) -> None:
    from crmpy.onboarding.next_steps import SWEEP_DAYS
    from crmpy.watch.several import watch_accounts

    click.echo(
        f"\nYour inbox has {counted(unread, 'unread message')}. A sweep moves the spam "
        f"of the last {SWEEP_DAYS} days to Junk,\nand `crmpy unfile` moves it back. "
        f"Add --dry-run to see the list first.\n  {printable(line)}"
    )
    if has_terminal() and click.confirm("Sweep now?", err=True):
        sweeping = [replace(it, sweep=SWEEP_DAYS * 86_400, file_spam=True) for it in accounts]
        watch_accounts(spam_filter, sweeping, True, say, warn)


def _write_service(
    spam_filter: Filter, arguments: Sequence[str], was_asked_for: bool, quiet: bool
) -> str | None:
    from crmpy.onboarding import service

    if not (was_asked_for or service.has_systemd()):
        return None
    given = {"user": spam_filter.user} if spam_filter.user else {}
    table = spam_filter.settings.tables.get("watch", {})
    accounts = read_options(table, spam_filter.directory, (), given)
    if obstacle := service.obstacle(accounts):
        if was_asked_for:
            raise SettingsError(f"no service was written, as {obstacle}")
        click.echo(f"--service can write a systemd user unit for that, but {printable(obstacle)}.")
        return None
    if not (was_asked_for or has_terminal()):
        click.echo("With --service, setup writes a systemd user unit for that.")
        return None
    if not (was_asked_for or click.confirm("\nWrite a systemd user unit for that?", err=True)):
        return None
    path = service.write_unit(arguments)
    if not quiet:
        click.echo(f"Wrote {printable(path)}. To start it now and at each login:")
        click.echo(f"  {service.START_COMMAND}")
    return path
