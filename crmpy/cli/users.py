import json
from datetime import datetime
from typing import Any

import click

from crmpy.cli.listing import local_time, print_table
from crmpy.cli.options import db_option, json_option
from crmpy.errors import InputError, printable
from crmpy.filter import Filter
from crmpy.users import describe_users


def _shared(db: str | None) -> Filter:
    """--db may also come before the subcommand."""
    group = click.get_current_context().parent
    spam_filter = Filter.open((group and group.params["db"]) or db)
    spam_filter.totals()  # A missing database is an error, not one without users.
    return spam_filter


def _cells(user: dict[str, Any]) -> list[str]:
    last = user["last_trained"]
    when = local_time(datetime.fromisoformat(last).timestamp()) if last else "never"
    return [user["user"], f"{user['spam']:,}", f"{user['ham']:,}", user["problem"] or when]


@click.group("users")
@db_option
def command(db: str | None) -> None:
    """List or remove the users who have training of their own.

    \b
    Examples:
      crmpy users list
      crmpy users remove bob@example.org
    """


@command.command("list")
@json_option
@db_option
def list_users(as_json: bool, db: str | None) -> None:
    """Show how much each user has trained. JSON is one object on each line."""
    with _shared(db) as shared:
        users = describe_users(shared, shared.users())
    if as_json:
        for user in users:
            click.echo(json.dumps(user))
    elif users:
        print_table(["User", "Spam", "Ham", "Last trained"], list(map(_cells, users)))
    else:
        click.echo("No user has training of their own.", err=True)


@command.command("remove")
@json_option
@db_option
@click.argument("name")
def remove(as_json: bool, db: str | None, name: str) -> None:
    """Erase a user's training, the mail kept with it, and their history.

    Their mail in the quarantine stays there.
    """
    with _shared(db) as shared:
        user = str(shared.for_user(name).user)
        if not shared.remove_user(user):
            raise InputError(f"{user} is not a user here; crmpy users list shows those who are")
    click.echo(json.dumps({"removed": user}) if as_json else f"Removed {printable(user)}.")
