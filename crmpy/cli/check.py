import os

import click

from crmpy import health
from crmpy.cli.options import db_option, user_option
from crmpy.database.location import locate, user_name
from crmpy.database.maintenance.check import check
from crmpy.errors import SettingsError, printable
from crmpy.filter import Filter


@click.command("check")
@db_option
@user_option
def command(db: str | None, user: str | None) -> int:
    """Look for damage in the database, and for mistakes in its settings.

    It names all that any command would refuse, and each rule that can never match. It exits 65
    for damage, which crmpy rebuild repairs, and otherwise 78 for a mistake.

    \b
    Example, after editing crmpy.toml:
      crmpy check && systemctl restart crmpy
    """
    directory = locate(db)
    mistakes = [*health.settings_problems(directory), *health.user_rule_problems(directory)]
    for line in dict.fromkeys(problem.text for problem in mistakes):
        click.echo(printable(line))
    try:
        name = user and (user_name(user) if mistakes else Filter(directory, user).user)
        damage = check(directory, name)
    except SettingsError:
        if not mistakes:
            raise
        damage = []
    for line in damage:
        click.echo(printable(line))
    if damage:
        click.echo("crmpy: the database is damaged; crmpy rebuild repairs it", err=True)
        return os.EX_DATAERR
    if mistakes:
        click.echo("crmpy: the settings need correcting", err=True)
        return os.EX_CONFIG
    click.echo(f"{printable(directory)}: no damage, and no mistake in the settings.")
    return os.EX_OK
