import json
from datetime import datetime
from typing import Any

import click

from crmpy.cli.listing import local_time, print_table
from crmpy.cli.options import db_option, json_option
from crmpy.errors import InputError, SettingsError, printable
from crmpy.filter import Filter
from crmpy.server.settings import read_table_options
from crmpy.user_links import LINK_DAYS, UserLinks
from crmpy.users import describe_users, known_users, remove_user


def _shared(db: str | None) -> Filter:
    """--db may also come before the subcommand."""
    group = click.get_current_context().parent
    return Filter.open(group.params["db"] if group and db is None else db, create=False)


def _cells(user: dict[str, Any]) -> list[str]:
    last = user["last_trained"]
    when = local_time(datetime.fromisoformat(last).timestamp()) if last else "never"
    name = user["user"] + f" (now an alias of {user['alias_of']})" * bool(user["alias_of"])
    counts = (f"{user[key]:,}" for key in ("spam", "ham", "rules", "history"))
    return [name, *counts, user["problem"] or when]


@click.group("users")
@db_option
def command(db: str | None) -> None:
    """List or remove users, and manage the links to their own pages.

    \b
    Examples:
      crmpy users list
      crmpy users remove bob@example.org
    """


@command.command("list")
@json_option
@db_option
def list_users(as_json: bool, db: str | None) -> None:
    """Show what is stored for each user. JSON is one object on each line."""
    with _shared(db) as shared:
        users = describe_users(shared, known_users(shared))
    if as_json:
        for user in users:
            click.echo(json.dumps(user))
    elif users:
        print_table(
            ["User", "Spam", "Ham", "Rules", "History", "Last trained"], list(map(_cells, users))
        )
    else:
        click.echo("No user has training, rules, history or a link.", err=True)


@command.command("remove")
@json_option
@db_option
@click.argument("name")
def remove(as_json: bool, db: str | None, name: str) -> None:
    """Erase the training, kept mail, rules and history stored under NAME.

    If NAME is an alias, the user whom it stands for loses nothing. Their mail in the quarantine
    stays there.
    """
    with _shared(db) as shared:
        removal = remove_user(shared, name)
    facts = {"removed": removal.user, "erased": removal.erased, "remains": removal.remains}
    click.echo(json.dumps(facts) if as_json else printable(str(removal)))


@command.command("link", help=f"Print a link to a user's own page. It works for {LINK_DAYS} days.")
@db_option
@click.argument("name")
def link(db: str | None, name: str) -> None:
    with _shared(db) as shared:
        if not (public_url := read_table_options(shared.directory).get("public_url")):
            raise SettingsError("a link needs public_url, under [serve] in crmpy.toml")
        click.echo(UserLinks(shared.directory).url(public_url, str(shared.for_user(name).user)))


@command.command("revoke")
@db_option
@click.argument("name")
def revoke(db: str | None, name: str) -> None:
    """Stop every link that a user has been given. The next digest brings a new one."""
    with _shared(db) as shared:
        links = UserLinks(shared.directory)
        # A link may be older than the setting that made its name an alias.
        names = dict.fromkeys(str(shared.for_user(name, exact=it).user) for it in (True, False))
        if not (revoked := [user for user in names if links.revoke(user)]):
            raise InputError(f"{' and '.join(names)}: no link to revoke")
    click.echo(f"Revoked the links of {printable(' and '.join(revoked))}.")
