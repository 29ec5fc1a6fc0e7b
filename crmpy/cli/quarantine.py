import json
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import click

from crmpy.cli.listing import iso_time, local_time, named_user, print_table, when
from crmpy.cli.options import db_option, json_option
from crmpy.errors import CrmpyError, describe, printable
from crmpy.filter import Filter
from crmpy.quarantine.held import Held, Quarantine, Wanted
from crmpy.quarantine.purging import choose, purge
from crmpy.quarantine.release import Release, release
from crmpy.quarantine.release_settings import ReleaseSettings, find_release_settings
from crmpy.wording import counted

_quarantine_option = click.option(
    "--quarantine", type=click.Path(), metavar="MAILDIR", help="Where it is."
)
_relay_option = click.option(
    "--relay", metavar="ADDR", help="Send through this server, not sendmail."
)
_per_user_option = click.option(
    "--per-user/--no-per-user",
    default=None,
    help="Train each recipient's layer, or the shared model.",
)


def sending_options(function: Callable[..., Any]) -> Any:
    return db_option(_quarantine_option(_relay_option(function)))


def _site_options(function: Callable[..., Any]) -> Any:
    return sending_options(_per_user_option(function))


def _user_option(help_text: str) -> Callable[..., Any]:
    return click.option("--user", metavar="NAME", callback=named_user, help=help_text)


def open_quarantine(choices: dict[str, Any]) -> tuple[Filter, ReleaseSettings]:
    """The options may come before the subcommand or after it."""
    group = click.get_current_context().parent
    before = group.params if group else {}
    given = {key: it for key, it in (*before.items(), *choices.items()) if it is not None}
    shared = Filter.open(given.pop("db", None))
    return shared, find_release_settings(shared.directory, given)


@click.group("quarantine")
@_site_options
def command(**_: Any) -> None:
    """List, release or purge the spam that crmpy serve held.

    The options default to those in crmpy.toml's [serve] table, and then to those that the server
    was last started with. JSON is one object on each line.

    \b
    Examples:
      crmpy quarantine list --user bob@example.org
      crmpy quarantine release 1775037600.M482113P912Q1.mx
      crmpy quarantine purge --older-than 30d
    """


def _as_data(held: Held) -> dict[str, Any]:
    return {
        "id": held.id,
        "time": iso_time(held.time),
        "sender": held.sender or held.envelope_sender,
        "envelope_sender": held.envelope_sender,
        "recipients": held.recipients,
        "subject": held.subject,
        "pr": held.pr,
        "bytes": held.size,
    }


@command.command("list")
@json_option
@_user_option("Only this user's. A name without a domain matches at every domain.")
@_site_options
def list_held(as_json: bool, user: str, **choices: Any) -> None:
    """Show what is held, newest first."""
    shared, settings = open_quarantine(choices)
    quarantine = Quarantine(settings.quarantine, shared.directory)
    messages = quarantine.messages(Wanted(user, any_domain=True))
    if as_json:
        for held in messages:
            click.echo(json.dumps(_as_data(held)))
    elif messages:
        rows = [
            [
                *(it.id, local_time(it.time), f"{it.pr:7.2f}"),
                *(it.sender or it.envelope_sender, ", ".join(it.recipients), it.subject),
            ]
            for it in messages
        ]
        print_table(["ID", "Time", "     pR", "From", "To", "Subject"], rows, cut=3)
    else:
        click.echo(f"Nothing is held for {user}." if user else "The quarantine is empty.", err=True)


def _complain(text: str) -> None:
    click.echo(f"crmpy: {printable(text)}", err=True)


def _report(name: str, done: Release, as_json: bool) -> int:
    if as_json:
        result = {"delivered": done.delivered, "refused": done.refused}
        click.echo(json.dumps({"id": name, **result, "trained": not done.training_problem}))
    else:
        click.echo(printable(f"Released {name} to {', '.join(done.delivered)}."))
    for recipient, reply in done.refused.items():
        _complain(f"{name} is still held for {recipient}: {reply}")
    if done.training_problem:
        _complain(f"{name} was delivered, but not trained: {done.training_problem}")
    return os.EX_UNAVAILABLE if done.refused else os.EX_IOERR if done.training_problem else os.EX_OK


@command.command("release")
@json_option
@_user_option("Only to this user. It stays held for its other recipients.")
@_site_options
@click.argument("names", metavar="ID...", nargs=-1, required=True)
def release_held(as_json: bool, user: str, names: tuple[str, ...], **choices: Any) -> int:
    """Deliver held mail to its recipients, and train it as good.

    A message leaves the quarantine only once it has been accepted.
    """
    shared, settings = open_quarantine(choices)
    code = os.EX_OK
    with shared:
        for name in dict.fromkeys(names):
            try:
                code = _report(name, release(shared, settings, name, user), as_json) or code
            except CrmpyError as error:
                _complain(describe(error))
                code = error.exit_code
    return code


@command.command("purge")
@json_option
@click.option(
    "--older-than", metavar="WHEN", callback=when, help="Only mail held before, like 30d."
)
@_user_option("Only this user's. Mail that others got too stays held for them.")
@click.option("--yes", is_flag=True, help="Do not ask, even at a terminal.")
@_site_options
@click.argument("ids", metavar="[ID]...", nargs=-1)
def purge_held(
    as_json: bool,
    older_than: float | None,
    user: str,
    yes: bool,
    ids: tuple[str, ...],
    **choices: Any,
) -> None:
    """Delete held mail for good: the messages named, or else all that the options allow."""
    shared, settings = open_quarantine(choices)
    quarantine = Quarantine(settings.quarantine, shared.directory)
    if older_than is not None and older_than > time.time():
        raise click.BadParameter(
            f"{local_time(older_than)} is in the future", param_hint="--older-than"
        )
    chosen, foreign = choose(quarantine, ids, user, math.inf if older_than is None else older_than)
    which = f" for {user}" * bool(user)
    which += "" if older_than is None else f" held before {local_time(older_than)}"
    if chosen and older_than is None and not (yes or ids) and sys.stdin.isatty():
        question = f"Delete all the held mail{which} ({len(chosen):,}) for good?"
        click.confirm(question, abort=True, err=True)
    done = purge(quarantine, chosen)
    said = printable(f"Purged {counted(done.count)}{which} from {settings.quarantine}.")
    click.echo(json.dumps({"purged": done.count}) if as_json else said)
    if done.shared:
        click.echo(f"Still held for other recipients: {counted(done.shared)}.", err=True)
    if foreign:
        click.echo(f"Left alone, as crmpy did not put them there: {counted(foreign)}.", err=True)
