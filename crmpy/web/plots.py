"""Stacked bars, as numbers for the template that draws them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

HEIGHT = 100
# The least height of a part, so that one wrong verdict among thousands is still seen.
THINNEST = 1.5


@dataclass
class Bar:
    label: str
    counts: Mapping[str, int]
    # Each part's name, top and height, with y downwards.
    parts: list[tuple[str, float, float]]


@dataclass
class Plot:
    bars: list[Bar]
    top: int
    ticks: list[str]
    empty: bool


def round_up(value: float) -> int:
    """The least of 1, 2, 5, 10, 20, 50 ... that reaches `value`."""
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    return int(next(step for step in steps if step >= value))


def stacked(columns: Sequence[tuple[str, Mapping[str, int]]], ticks: list[str]) -> Plot:
    """A bar for each label, with its counts from the bottom up."""
    tallest = max((sum(counts.values()) for _, counts in columns), default=0)
    step = round_up(tallest / 10)
    top = max(2, -(-tallest // (2 * step)) * 2 * step)
    bars = []
    for label, counts in columns:
        parts, y = [], float(HEIGHT)
        for name, number in counts.items():
            if number:
                height = max(THINNEST, HEIGHT * number / top)
                parts.append((name, round(y := y - height, 2), round(height, 2)))
        bars.append(Bar(label, counts, parts))
    return Plot(bars, top, ticks, not tallest)
