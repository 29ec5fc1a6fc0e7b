from functools import partial
from typing import Any

import click

from crmpy import engines
from crmpy.batches import usable_cores
from crmpy.cli.loop import warn
from crmpy.cli.options import db_option, given, recipe_options, user_option
from crmpy.cli.progress import track
from crmpy.database.configuration import read_table
from crmpy.database.location import has_ledger, locate, user_directory, user_name, users
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.errors import InputError, printable
from crmpy.filter import Filter


@click.command("rebuild")
@db_option
@user_option
@click.option("--force", is_flag=True, help="Go ahead although training would be lost.")
@recipe_options
def command(db: str | None, user: str | None, force: bool, **choices: Any) -> None:
    """Learn the kept mail again, under new settings or to repair damage.

    In a CRM114 directory it also learns the reaver cache's known_good and known_spam. If over
    a twentieth of the spam or the ham is no longer kept, it stops and says how much; --force
    goes ahead, and keeps the old files. In a fleet, every host takes the result.

    \b
    Examples:
      crmpy rebuild --store sdm
      crmpy rebuild --db ~/.crm114 --classifier fused
    """
    if user and given(choices):
        raise click.UsageError("a user's layer follows the database: leave out --user")
    directory = locate(db)
    work = partial(
        rebuild,
        directory,
        given(choices),
        None if user is None else _named_layer(directory, user),
        progress=partial(track, description="Relearning"),
        force=force,
        cores=usable_cores(),
        on_skip=lambda name, why: click.echo(printable(f"skipped {name}: {why}"), err=True),
    )
    if read_table(directory).get("fleet"):
        from crmpy import fleet  # It needs an extra.

        work = partial(fleet.publish, directory, work, warn, impose=False)
    for result in (results := work()):
        done = "Mended" if result.only_repaired else "Rebuilt"
        totals = f"{result.spam:,} spam, {result.ham:,} ham"
        click.echo(f"{done} {printable(result.directory)}: {result.recipe}, {totals}.")
        if result.lost:
            click.echo(
                f"Lost: {result.lost:,} trained messages that were skipped, or no longer kept."
            )
        if result.lost_outside_training:
            click.echo("Lost: whatever CRM114 learned from mail that is not in the reaver cache.")
        if result.old_files:
            click.echo(f"The old files are kept in {printable(result.old_files)}.")
    if results and not engines.has_layers(results[-1].recipe) and (unused := users(directory)):
        click.echo(f"Users' own layers ({len(unused):,}) are kept, but only fused uses them.")


def _named_layer(directory: str, given_name: str) -> str:
    """Exactly that name's: a rebuild can lose training, so an alias does not stand for its user."""
    name, meant = user_name(given_name), Filter(directory, given_name).user
    if meant != name and not has_ledger(user_directory(directory, name)):
        raise InputError(f"{name} is an alias: to rebuild its user's layer, give --user {meant}")
    return name
