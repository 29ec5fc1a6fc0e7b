"""Keeping a young model's two classes comparable.

Training by thick threshold needs the classes to take turns. Given all the spam first, it learns a
handful of messages, since everything then looks like spam, and the ham that follows swamps them.
So up to a point, a class learns every message while the other has next to none, or far more.
"""

from __future__ import annotations

from math import log

from crmpy.classifiers.engine import Engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.settings import Recipe
    from crmpy.stores.store import Store

# About as many messages as a table of the usual size holds.
_ENOUGH = {"osb": 300, "markovian": 120, "osbf": 300, "winnow": 300}
# Winnow's files have no count of texts, and Markovian's features overwrite theirs. So those two
# learn this word once for each text, and its value is the count.
_TALLY = b"crmpy:texts"
_PROMOTION = 1.23


class Balance:
    def __init__(self, recipe: Recipe, stores: Sequence[Store]) -> None:
        self._engine = Engine(recipe.but(token_pattern=""))
        self._stores = stores
        self._enough = _ENOUGH[recipe.classifier]
        self._tallied = recipe.classifier in ("markovian", "winnow")

    def wants(self, spam: bool) -> bool:
        """Whether this class should learn its next message, whatever the score."""
        own, other = self._texts(spam), self._texts(not spam)
        if own >= self._enough or (10 * other >= self._enough and 4 * own >= 3 * other):
            return False
        return self._engine.recipe.has("microgroom") or self._stores[spam].fullness() < 0.5

    def count(self, spam: bool) -> None:
        """Note that this class has learned a message."""
        if self._tallied and self._texts(spam) < self._enough:
            self._engine.learn(_TALLY, self._stores[spam])

    def _texts(self, spam: bool) -> float:
        store = self._stores[spam]
        if not self._tallied:
            return store.documents()
        values = memoryview(store.look_up(self._engine.extract(_TALLY)))
        if values.cast("i")[0] <= 0:
            return 0
        if self._engine.recipe.classifier == "winnow":
            return log(values.cast("f")[0], _PROMOTION)
        return values.cast("i")[0]
