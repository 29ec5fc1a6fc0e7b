"""The least that classifying a message could cost: reading its bytes, plus the cache misses."""

from functools import cache, partial

import numpy as np

from benchmarks.harness.stopwatch import time_call
from benchmarks.harness.workloads import Workload
from crmpy import Recipe
from crmpy.database.memory import MemoryDatabase
from crmpy.engines import blank_images
from crmpy.mail.identity.abridge import LONGEST
from crmpy.settings import Settings

_LINE = 64
_SAMPLES = 8
_FILES = 200
_READS = 1 << 15
_ROUNDS = 50


@cache
def _miss_seconds(size: int) -> float:
    """One read at a random line of a table, among others that the processor may overlap with it."""
    table, values = np.ones(size, np.uint8), np.empty(_READS, np.uint8)
    places = iter(np.random.default_rng(0).integers(0, size, (_ROUNDS, _READS)))
    read = partial(table.take, out=values, mode="clip")
    return time_call(lambda: read(next(places)), _ROUNDS, count=_READS).seconds


class Floor:
    def __init__(self, mail: Workload) -> None:
        self._mail = mail
        self._known: dict[tuple[str, str], float] = {}

    def seconds(self, recipe: Recipe) -> float:
        """For a mean message. The hash scheme does not change how many lines it needs."""
        key = recipe.classifier, recipe.store
        if key not in self._known:
            needed = LONGEST if recipe.classifier == "fused" else Settings.decision_length
            size = sum(map(len, blank_images(recipe).values()))
            self._known[key] = self._reading(needed) + self._lines(recipe) * _miss_seconds(size)
        return self._known[key]

    def _reading(self, needed: int) -> float:
        def read() -> None:
            for path in paths:
                with open(path, "rb", buffering=0) as file:
                    file.read(needed)

        paths = [str(path) for path in self._mail.paths[:_FILES]]
        return time_call(read, 10, count=len(paths)).seconds

    def _lines(self, recipe: Recipe) -> float:
        """The cache lines that a message's features occupy: those that learning it changes."""
        by_size = sorted(self._mail.messages, key=len)
        blank = blank_images(recipe)
        changed = 0
        for part in range(_SAMPLES):
            database = MemoryDatabase(Settings(recipe))
            for spam in True, False:
                database.model.learn(by_size[(2 * part + 1) * len(by_size) // (2 * _SAMPLES)], spam)
            for name, image in database.images.items():
                before, after = (
                    np.frombuffer(b, np.uint32, len(b) // 4) for b in (blank[name], image)
                )
                changed += len(np.unique(np.flatnonzero(before != after) * 4 // _LINE))
        return changed / _SAMPLES
