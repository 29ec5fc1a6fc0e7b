import os

import click

from crmpy.cli.options import db_option, user_option
from crmpy.database.location import locate
from crmpy.database.maintenance.check import check
from crmpy.errors import printable
from crmpy.filter import Filter


@click.command("check")
@db_option
@user_option
def command(db: str | None, user: str | None) -> int:
    """Look for damage in the database. Exit 65 if there is any.

    \b
    Example:
      crmpy check || crmpy rebuild
    """
    directory = locate(db)
    if not (problems := check(directory, Filter(directory, user).user)):
        click.echo(f"{printable(directory)}: no damage.")
        return os.EX_OK
    for problem in problems:
        click.echo(printable(problem))
    click.echo("crmpy: the database is damaged; crmpy rebuild repairs it", err=True)
    return os.EX_DATAERR
