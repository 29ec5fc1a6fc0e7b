"""A high-order sequence memory in the style of hierarchical temporal memory.

A symbol is a few columns out of many. Each occurrence of it in a learned sequence is one random
cell in each of those columns, so the cells tell the occurrences apart and carry the context.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import mmh3
import numpy as np
from numpy.typing import NDArray

from crmpy.hamming.bits import random_numbers, stream
from crmpy.hamming.words import draw

Numbers: TypeAlias = NDArray[np.intp]
Weights: TypeAlias = NDArray[np.float64]

MOST_CELLS = 1 << 26
LEAST_CHANCE = 2**-10


class State(NamedTuple):
    """The cells that are on, ascending, and their weights, which sum to 1. It may be empty."""

    cells: Numbers
    weights: Weights


class _Tables(NamedTuple):
    """All that has been learned, laid out for lookup."""

    first_entry: Numbers  # for each cell, where its entries start
    entry_rule: Numbers  # for each entry, a rule whose pattern has that cell
    cell_weight: Weights  # for each rule, the weight of one cell of its pattern
    successor: Numbers  # for each rule, the cells of its next pattern
    rule_symbol: Numbers  # for each rule, the number of its pattern's symbol
    symbol_columns: Numbers


_NOTHING = State(np.empty(0, np.intp), np.empty(0))


class SequenceMemory:
    """Learns sequences of symbols, which are strings, and continues them from a cue.

    A rule fires as strongly as its pattern resembles the state, with two exceptions. If `gated`,
    it needs all its columns on, so that a column shared by chance starts no stray sequence. With a
    `cutoff` from 0 to 1, it needs that share of the strongest rule's strength.
    """

    def __init__(
        self,
        *,
        columns: int = 65536,
        active: int = 40,
        cells: int = 10,
        gated: bool = True,
        cutoff: float = 0.0,
        seed: int = 0,
    ) -> None:
        if not 0 < 2 * active <= columns:
            raise ValueError(f"active must be from 1 to half of the columns, not {active}")
        if not 0 < columns * cells <= MOST_CELLS:
            raise ValueError(f"columns times cells must be from 1 to {MOST_CELLS}")
        if not 0 <= cutoff <= 1:
            raise ValueError(f"cutoff must be from 0 to 1, not {cutoff}")
        self.columns, self.active, self.cells = columns, active, cells
        self.gated, self.cutoff = gated, cutoff
        self._seed = seed
        self._symbols: dict[str, Numbers] = {}
        self._rule_symbols: list[str] = []
        self._patterns: list[Numbers] = []
        self._successors: list[Numbers] = []
        self._built: _Tables | None = None

    def __len__(self) -> int:
        """The number of rules: one for each step of each sequence learned."""
        return len(self._patterns)

    def learn(self, sequence: Iterable[str]) -> None:
        symbols = [(symbol, self._columns_of(symbol)) for symbol in sequence]
        self._symbols.update(symbols)
        self._rule_symbols += [symbol for symbol, _ in symbols[:-1]]
        self._built = None
        for at, (_, columns) in enumerate(symbols[1:]):
            self._patterns.append(self._successors[-1] if at else self._all_cells(symbols[0][1]))
            chosen = random_numbers(self.active, draw(stream(self._seed, 5), len(self)))
            self._successors.append(columns * self.cells + (chosen % self.cells).astype(np.intp))

    def cue(self, prefix: Iterable[str]) -> State:
        """The state after these symbols. One symbol alone turns on every cell of its columns."""
        state = _NOTHING
        for symbol in prefix:
            state = self._observe(self.step(state), symbol)
        return state

    def step(self, state: State) -> State:
        """The state that follows. It is empty if no rule fires."""
        if not len(state.cells) or not len(self):
            return _NOTHING
        tables = self._tables()
        starts = tables.first_entry[state.cells]
        counts = tables.first_entry[state.cells + 1] - starts
        entries = np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        rules = tables.entry_rule[entries]
        shared = np.minimum(np.repeat(state.weights, counts), tables.cell_weight[rules])
        similarity = np.bincount(rules, shared)
        firing = np.flatnonzero(similarity > 0)
        if self.gated:
            symbols, places = np.unique(tables.rule_symbol[firing], return_inverse=True)
            present = self._column_weights(state, tables.symbol_columns[symbols]).min(axis=1) > 0
            firing = firing[present[places]]
        if not len(firing):
            return _NOTHING
        firing = firing[similarity[firing] >= self.cutoff * similarity[firing].max()]
        weights = similarity[firing] / (similarity[firing].sum() * self.active)
        return _summed(tables.successor[firing].reshape(-1), np.repeat(weights, self.active))

    def name(self, state: State) -> dict[str, float]:
        """The symbols that have all their columns on, by falling similarity to the state."""
        if not len(state.cells) or not self._symbols:
            return {}
        weights = self._column_weights(state, self._tables().symbol_columns)
        similarity = np.minimum(weights, 1 / self.active).sum(axis=1) * weights.all(axis=1)
        symbols = list(self._symbols)
        order = np.argsort(-similarity, kind="stable")[: np.count_nonzero(similarity)]
        return {symbols[at]: float(similarity[at]) for at in order}

    def predictions(self, prefix: Iterable[str], steps: int) -> Iterator[dict[str, float]]:
        """The names of the next `steps` states after a prefix, or as many as there are."""
        state = self.cue(prefix)
        for _ in range(steps):
            state = self.step(state)
            if not len(state.cells):
                return
            yield self.name(state)

    def surprise(self, sequence: Iterable[str]) -> list[float]:
        """For each symbol after the first, -log2 of the weight that was predicted for it.

        A symbol that was not predicted at all costs 10 bits.
        """
        costs = []
        state = _NOTHING
        for symbol in sequence:
            predicted = self.step(state)
            # The median column, so that columns shared with other symbols do not count.
            chance = self.active * np.median(self._grid(predicted, symbol)[1].sum(axis=1))
            costs.append(round(float(np.log2(1 / np.clip(chance, LEAST_CHANCE, 1))), 9))
            state = self._observe(predicted, symbol)
        return costs[1:]

    def _columns_of(self, symbol: str) -> Numbers:
        if symbol in self._symbols:
            return self._symbols[symbol]
        if not isinstance(symbol, str):
            raise TypeError(f"a symbol is a string, not {symbol!r}")
        seed = stream(
            self._seed, mmh3.hash64(symbol.encode(errors="surrogatepass"), signed=False)[0]
        )
        columns: set[int] = set()
        count = 0
        while len(columns) < self.active:
            columns.add(draw(seed, count) % self.columns)
            count += 1
        return np.array(sorted(columns), np.intp)

    def _all_cells(self, columns: Numbers) -> Numbers:
        cells: Numbers = (columns[:, None] * self.cells + np.arange(self.cells)).reshape(-1)
        return cells

    def _column_weights(self, state: State, columns: Numbers) -> Weights:
        return _weights_at(_summed(state.cells // self.cells, state.weights), columns)

    def _grid(self, state: State, symbol: str) -> tuple[Numbers, Weights]:
        """A symbol's cells, and their weights in the state, by column."""
        cells = self._all_cells(self._columns_of(symbol)).reshape(self.active, self.cells)
        return cells, _weights_at(state, cells)

    def _observe(self, predicted: State, symbol: str) -> State:
        """Each of the symbol's columns keeps its predicted cells, or with none turns all on."""
        cells, weights = self._grid(predicted, symbol)
        weights[~weights.any(axis=1)] = 1
        weights /= self.active * weights.sum(axis=1, keepdims=True)
        return State(cells[weights > 0], weights[weights > 0])

    def _tables(self) -> _Tables:
        if self._built is None:
            sizes = np.array([len(pattern) for pattern in self._patterns], np.intp)
            cells = np.concatenate([_NOTHING.cells, *self._patterns])
            numbers = {symbol: number for number, symbol in enumerate(self._symbols)}
            self._built = _Tables(
                np.bincount(cells + 1, minlength=self.columns * self.cells + 1).cumsum(),
                np.repeat(np.arange(len(self)), sizes)[np.argsort(cells, kind="stable")],
                1 / sizes,
                np.array(self._successors),
                np.array([numbers[symbol] for symbol in self._rule_symbols], np.intp),
                np.array(list(self._symbols.values())),
            )
        return self._built


def _summed(cells: Numbers, weights: Weights) -> State:
    """Each cell once, with the sum of its weights."""
    # Sorting is quicker for a few cells, and a count for every cell that exists for many.
    if 30 * len(cells) < cells.max():
        distinct, places = np.unique(cells, return_inverse=True)
        return State(distinct, np.bincount(places, weights).astype(np.float64, copy=False))
    sums = np.bincount(cells, weights).astype(np.float64, copy=False)
    distinct = np.flatnonzero(sums > 0)
    return State(distinct, sums[distinct])


def _weights_at(state: State, cells: Numbers) -> Weights:
    if not len(state.cells):
        return np.zeros(cells.shape)
    places = np.searchsorted(state.cells, cells).clip(max=len(state.cells) - 1)
    return np.where(state.cells[places] == cells, state.weights[places], 0.0)
