"""Running a job until a signal stops it, for `watch` and `sync`."""

import signal
import sys

import click

from crmpy.errors import printable


def exit_on_sigterm() -> None:
    """Unwind as on an error. Both commands may be stopped at any moment."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def say(text: str) -> None:
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(f"crmpy: {printable(text)}", err=True)
