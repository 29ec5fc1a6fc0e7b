"""What the commands that list things share: options, times, and tables of text from mail."""

import shutil
import sys
import time
from collections.abc import Sequence

import click
from rich.cells import cell_len, set_cell_size

from crmpy.database.location import user_name
from crmpy.durations import iso_time as iso_time
from crmpy.errors import InputError, printable
from crmpy.history.times import parse_time

# On a terminal no column is cut to less than this.
NARROWEST = 16


def when(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    """The callback of an option that takes a time."""
    try:
        return None if text is None else parse_time(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from None


def named_user(_: click.Context, __: click.Parameter, text: str | None) -> str:
    """The callback of --user. An empty one, as from an unset variable, must not mean everyone."""
    try:
        return "" if text is None else user_name(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from None


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def print_table(titles: Sequence[str], rows: Sequence[Sequence[str]], cut: int = 0) -> None:
    """On a terminal, the last `cut` columns are shortened to fit. Elsewhere nothing is."""
    table = [list(titles), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    room = shutil.get_terminal_size().columns - 2 * (len(widths) - 1)
    while cut and sys.stdout.isatty() and sum(widths) > room and max(widths[-cut:]) > NARROWEST:
        widths[widths.index(max(widths[-cut:]), -cut)] -= 1
    for row in table:
        click.echo("  ".join(map(_fitted, row, widths)).rstrip())


def _fitted(cell: str, width: int) -> str:
    if cell_len(cell) > width:
        return set_cell_size(cell, width - 1) + "…"
    return set_cell_size(cell, width)
