from typing import Any

import click

from crmpy.cli.options import db_option, given, recipe_options
from crmpy.database.configuration import load_settings
from crmpy.database.location import locate
from crmpy.errors import printable
from crmpy.filter import Filter


@click.command("init")
@db_option
@recipe_options
def command(db: str | None, **choices: Any) -> None:
    """Make a database. `train` makes the default kind by itself.

    Nothing is overwritten. In a directory of CRM114's spam.css and nonspam.css, this records
    which classifier they are for.

    \b
    Examples:
      crmpy init --classifier osb
      crmpy init --db small --store sdm --buckets 65536
    """
    directory = locate(db)
    recipe = load_settings(directory, choices=given(choices)).recipe
    Filter.create(directory, recipe).close()
    click.echo(f"Created {printable(directory)}: {recipe}.")
