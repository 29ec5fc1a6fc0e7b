"""The `crmpy` command: finds each subcommand's module, and turns errors into exit codes."""

import os
import signal
import sys
from importlib import import_module

import click

from crmpy import __version__
from crmpy.errors import CrmpyError, describe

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
    code: int | None
    try:
        code = crmpy.main(arguments, "crmpy", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        code = os.EX_USAGE
    except click.Abort:
        code = 128 + signal.SIGINT
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except (CrmpyError, OSError) as error:
        click.echo(f"crmpy: {describe(error)}", err=True)
        code = _exit_code(error)
    return code


def _exit_code(error: CrmpyError | OSError) -> int:
    if isinstance(error, CrmpyError):
        return error.exit_code
    if isinstance(error, PermissionError):
        return os.EX_NOPERM
    return os.EX_NOINPUT if isinstance(error, FileNotFoundError) else os.EX_IOERR
