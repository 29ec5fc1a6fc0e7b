"""Telling the user what was left out of the mail that they named."""

import click

from crmpy.errors import InputError, printable

SKIPS_SHOWN = 10


class Skips:
    """An `on_skip` for the mailbox readers."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, source: str, why: str) -> None:
        self.count += 1
        if self.count <= SKIPS_SHOWN:
            name = "standard input" if source == "-" else printable(source)
            click.echo(f"skipped {name}: {why}", err=True)

    def finish(self, messages: int, paths: tuple[str, ...]) -> None:
        if self.count > SKIPS_SHOWN:
            click.echo(f"skipped {self.count - SKIPS_SHOWN:,} more", err=True)
        if not messages:
            where = ", ".join(paths[:3]) if paths and paths != ("-",) else "standard input"
            raise InputError(f"no mail in {where}")
