"""Progress on a terminal, and nothing anywhere else."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    return _shown(items, description, total) if sys.stderr.isatty() else items


def _shown(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    from rich import progress
    from rich.console import Console

    count = "{task.completed:,.0f}" + (" of {task.total:,.0f}" if total else "")
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn(count),
        progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        yield from bar.track(items, total, description=description)
