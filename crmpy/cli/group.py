"""The `crmpy` command, which finds each subcommand's module."""

import os
import signal
from importlib import import_module

import click

from crmpy import __version__
from crmpy.cli.exits import exit_code_of

# Each is a module of this package that defines `command`.
COMMANDS = (
    "setup",
    "init",
    "train",
    "forget",
    "classify",
    "explain",
    "filter",
    "status",
    "log",
    "quarantine",
    "digest",
    "users",
    "check",
    "rebuild",
    "backup",
    "serve",
    "watch",
    "unfile",
    "sync",
    "eval",
    "report",
    "css",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"crmpy.cli.{cmd_name}").command
        return command


@click.group("crmpy", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="crmpy %(version)s")
@click.option("--db", metavar="DIR", help="The database, for whichever command follows.")
def crmpy(db: str | None) -> None:
    """A learning spam filter. The score is pR: positive is good mail.

    \b
    Examples:
      crmpy train --spam ~/Maildir/.Junk
      crmpy train --ham ~/Maildir
      crmpy filter < message.eml
    """


def run(arguments: list[str]) -> int | None:
    try:
        return exit_code_of(lambda: crmpy.main(arguments, "crmpy", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        return os.EX_USAGE
    except click.Abort:
        return 128 + signal.SIGINT
