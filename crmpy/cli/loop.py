"""What the commands that run long share: stopping on SIGTERM, and saying what they do."""

import signal
import sys

import click

from crmpy.errors import printable


def exit_on_sigterm(runs_forever: bool) -> None:
    """Unwind as on an error. A job that should end by itself has then not succeeded."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(0 if runs_forever else 128 + number))


def say(text: str) -> None:
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(f"crmpy: {printable(text)}", err=True)
