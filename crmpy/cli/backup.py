import click

from crmpy.cli.loop import exit_on_sigterm
from crmpy.cli.options import db_option
from crmpy.database.location import locate
from crmpy.database.maintenance.backup import back_up
from crmpy.errors import printable


@click.command("backup")
@db_option
@click.argument("target", metavar="DIR", type=click.Path())
def command(db: str | None, target: str) -> None:
    """Copy the database, while it is in use, to a new directory.

    The copy is a database: to restore it, move it into the original's place.

    \b
    Example:
      crmpy backup ~/crmpy-backup
    """
    # Unwinding removes the unfinished copy.
    exit_on_sigterm(runs_forever=False)
    left_out = back_up(locate(db), target)
    click.echo(f"Copied {printable(locate(db))} to {printable(target)}.")
    if left_out:
        click.echo(f"Not copied: {printable(', '.join(left_out))}.")
