import click

from crmpy.cli.loop import exit_on_sigterm, warn
from crmpy.cli.options import db_option
from crmpy.database.location import locate
from crmpy.errors import UnavailableError


@click.command("sync")
@db_option
@click.option("--follow", is_flag=True, help="Keep running, and apply training as it comes.")
@click.option("--publish", is_flag=True, help="Make this host's model and settings the fleet's.")
@click.option("--replace", is_flag=True, help="Take the fleet's model afresh, whatever is here.")
def command(db: str | None, follow: bool, publish: bool, replace: bool) -> None:
    """Catch up with the training of the fleet's other hosts.

    A fleet is turned on by `url` in crmpy.toml's [fleet] table. `crmpy serve` follows it by
    itself; a host that only runs `crmpy filter` needs this command.

    \b
    Examples:
      crmpy sync
      crmpy sync --follow
    """
    from crmpy import fleet  # It needs an extra, which `crmpy --help` does not.

    if publish and replace:
        raise click.UsageError("--publish and --replace are opposites; give one")
    exit_on_sigterm(runs_forever=follow)
    directory = locate(db)
    if publish:
        fleet.publish(directory, lambda: None, warn)
        click.echo("published: every host takes this model at its next sync")
    try:
        applied = fleet.sync(directory, warn, replace)
    except UnavailableError:
        if replace or not follow:
            raise
    if follow:
        fleet.follow(directory, warn)
    if applied is None:
        click.echo("nothing to apply: no host has trained yet")
    else:
        click.echo(f"up to date; entries applied: {applied}")
