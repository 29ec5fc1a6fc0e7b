from functools import partial
from typing import Any

import click

from crmpy.batches import usable_cores
from crmpy.cli.options import db_option, given, recipe_options, user_option
from crmpy.cli.progress import track
from crmpy.database.configuration import read_table
from crmpy.database.location import locate
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.errors import printable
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
        Filter(directory, user).user,
        progress=partial(track, description="Relearning"),
        force=force,
        cores=usable_cores(),
        on_skip=lambda name, why: click.echo(printable(f"skipped {name}: {why}"), err=True),
    )
    if read_table(directory).get("fleet"):
        from crmpy import fleet  # It needs an extra.

        work = partial(fleet.publish, directory, work)
    for result in work():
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
