"""Codes that give near numbers near words."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crmpy.hamming.bits import Limbs, Words, as_words, distances_to, limb_count, pack, unpack
from crmpy.hamming.theory import scatter_rate
from crmpy.hamming.words import RESTART, walk

MOST_POINTS = 1 << 22
MOST_TABLE_BITS = 1 << 31
DEFAULT_RATE = 0.05


class Code:
    """A table of one word for each of the ascending numbers `points`."""

    def __init__(self, points: NDArray[np.float64], table: Limbs, bits: int) -> None:
        self.points = points
        self.bits = bits
        self._table = table
        self._boundaries = points[:-1] / 2 + points[1:] / 2

    def __len__(self) -> int:
        return len(self.points)

    @property
    def words(self) -> Words:
        return unpack(self._table, self.bits)

    def index(self, values: ArrayLike) -> Any:
        """The position in `points` of the point that is nearest to each value."""
        numbers = np.asarray(values, np.float64)
        if np.isnan(numbers).any():
            raise ValueError("a missing value (NaN or None) has no word")
        return np.searchsorted(self._boundaries, numbers, side="right")

    def encode(self, values: ArrayLike) -> Words:
        """The word of a number, or the words of an array of numbers."""
        return unpack(self._table[self.index(values)], self.bits)

    def decode(self, words: ArrayLike, within: float = math.inf) -> Any:
        """For each word, the point with the nearest word; NaN if that is over `within` away."""
        packed = pack(as_words(words, self.bits))
        values = np.empty(packed.shape[:-1])
        for at in np.ndindex(values.shape):
            distances = distances_to(self._table, packed[at])
            nearest = distances.argmin()
            values[at] = self.points[nearest] if distances[nearest] <= within else math.nan
        return values[()]


@dataclass(frozen=True)
class Span:
    """The numbers from `low` to `high`, in equal steps of at most `step`.

    Give either `rate`, the share of the bits that each step flips, or `radius`, the difference
    between two numbers at which their words are a quarter of the bits apart.
    """

    low: float
    high: float
    step: float = 1
    rate: float | None = None
    radius: float | None = None

    def __post_init__(self) -> None:
        if not (math.isfinite(self.high - self.low) and self.low <= self.high):
            raise ValueError(f"a span runs from low to high, not from {self.low} to {self.high}")
        if not 0 < self.step < math.inf:
            raise ValueError(f"step must be above 0, not {self.step}")
        if (self.high - self.low) / self.step >= MOST_POINTS:
            raise ValueError(f"a code has at most {MOST_POINTS} points: use a larger step")
        if self.rate is not None and self.radius is not None:
            raise ValueError("give a span either a rate or a radius, not both")
        if self.rate is not None and not 0 < self.rate <= 1:
            raise ValueError(f"rate must be above 0 and at most 1, not {self.rate}")

    @property
    def steps(self) -> int:
        # The margin keeps a quotient like 2.1 / 0.3 = 7.000000000000001 from adding a step.
        return math.ceil((self.high - self.low) / self.step * (1 - 1e-12))

    def flips_per_step(self, bits: int) -> float:
        if self.radius is None or not self.steps:
            return bits * (self.rate or DEFAULT_RATE)
        rate = scatter_rate(bits, self.radius * self.steps / (self.high - self.low))
        if rate > 1:
            raise ValueError(f"a radius of {self.radius} needs a step smaller than {self.step}")
        return bits * rate


class ScatterCode(Code):
    """A random walk through Hamming space, along one span or several in ascending order.

    A span that starts where the last one ended goes on with the walk. One that starts after a gap
    restarts it from a random word. With `constant_weight`, every word has bits // 2 ones.
    """

    def __init__(
        self, *spans: Span, bits: int = 256, seed: int = 0, constant_weight: bool = False
    ) -> None:
        if not spans:
            raise ValueError("a scatter code needs a span, such as Span(0, 100)")
        _check_size(sum(span.steps + 1 for span in spans), bits)
        points: list[float] = []
        flips: list[int] = []
        # Carrying the fraction over keeps the mean rate right when it is no whole number of flips.
        due = 0.5
        for span in spans:
            if points and span.low < points[-1]:
                raise ValueError(f"the span from {span.low} overlaps or precedes the one before it")
            if not points or span.low > points[-1]:
                points.append(span.low)
                flips.append(RESTART)
            points += np.linspace(span.low, span.high, span.steps + 1)[1:].tolist()
            totals = due + span.flips_per_step(bits) * np.arange(span.steps + 1)
            flips += np.diff(totals.astype(np.int64)).tolist()
            due = totals[-1] % 1
        table = np.empty((len(points), limb_count(bits)), np.uint64)
        walk(table.reshape(-1), bits, seed % (1 << 64), flips, constant_weight)
        super().__init__(np.array(points, np.float64), table, bits)


def spans_for(samples: Iterable[float], steps: int, rate: float = DEFAULT_RATE) -> list[Span]:
    """Up to `steps` steps that each hold an equal share of the samples: fine where they crowd."""
    values = np.fromiter(samples, np.float64)
    if not 0 < steps < MOST_POINTS or not len(values) or not np.isfinite(values).all():
        raise ValueError(f"this needs finite samples, and from 1 to {MOST_POINTS - 1} steps")
    edges = np.unique(np.quantile(values, np.linspace(0, 1, steps + 1))).tolist()
    spans = [Span(low, high, high - low, rate) for low, high in pairwise(edges)]
    return spans or [Span(edges[0], edges[0])]


class ThermometerCode(Code):
    """bits + 1 evenly spaced points. Each step turns one more bit on."""

    def __init__(self, low: float, high: float, bits: int = 256) -> None:
        points = _even_points(low, high, bits + 1, bits)
        super().__init__(points, pack(np.tri(bits + 1, bits, -1, np.uint8)), bits)


class BarCode(Code):
    """`bits` evenly spaced points. Each step slides a bar of `width` ones along by one bit.

    The bar wraps round, so the two ends of the range are neighbours.
    """

    def __init__(self, low: float, high: float, bits: int = 256, width: int | None = None) -> None:
        points = _even_points(low, high, bits, bits)
        width = max(1, bits // 4) if width is None else width
        if not 0 < width < bits:
            raise ValueError(f"width must be from 1 to {bits - 1}, not {width}")
        bar = (np.arange(bits) < width).astype(np.uint8)
        super().__init__(points, np.array([pack(np.roll(bar, at)) for at in range(bits)]), bits)


def _even_points(low: float, high: float, count: int, bits: int) -> NDArray[np.float64]:
    _check_size(count, bits)
    if not (math.isfinite(high - low) and low < high):
        raise ValueError(f"a code runs from low to high, not from {low} to {high}")
    return np.linspace(low, high, count)


def _check_size(points: int, bits: int) -> None:
    if bits < 3:
        raise ValueError(f"a code needs at least 3 bits, not {bits}")
    if points > MOST_POINTS or points * bits > MOST_TABLE_BITS:
        raise ValueError(f"a table of {points} words of {bits} bits is too large")
