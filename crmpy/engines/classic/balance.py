"""Keeping a young model usable when one class is trained wholly before the other.

Training by thick threshold needs the classes to take turns. Given all the spam first, it learns a
handful of messages, since everything then looks like spam, and the ham that follows swamps them.
So a class that is far ahead learns every message, and the other then learns as many. Doing the
same when the classes do take turns would cost accuracy.
"""

from __future__ import annotations

from math import log

from crmpy.engines.classic.classifier import TextClassifier
from crmpy.engines.classic.stores import PROMOTION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.stores.store import Store
    from crmpy.settings import Recipe

# Classes that take turns, even unevenly, hardly ever drift this many times apart.
FAR_AHEAD = 20
# About as many messages as a table of the usual size holds.
_MOST_FORCED = {"osb": 300, "markovian": 120, "osbf": 300, "winnow": 300}
# CRM114's files have no room for counters of ours, so these are words, learned once per count.
_SHOWN, _FORCED = b"crmpy:shown", b"crmpy:forced"


class Balance:
    def __init__(self, recipe: Recipe, stores: Sequence[Store]) -> None:
        self._recipe = recipe
        self._classifier = TextClassifier(
            recipe.replace(token_pattern="", flags=recipe.flags + " unigram")
        )
        self._stores = stores
        self._most_forced = _MOST_FORCED[recipe.classifier]

    def count(self, spam: bool) -> tuple[bool, bool]:
        """Count a message. Says whether to learn it whatever its score, and if a store changed."""
        own, other = self._stores[spam], self._stores[not spam]
        shown, forced = self._tally(_SHOWN, own), self._tally(_FORCED, own)
        # Files that `crm` trained have no tallies, but their counts of texts say as much.
        others_shown = max(self._tally(_SHOWN, other), other.documents() - 1)
        force = (
            forced < self._most_forced
            and (shown >= FAR_AHEAD * others_shown or forced < self._tally(_FORCED, other))
            and (self._recipe.has("microgroom") or own.fullness() < 0.5)
        )
        if shown < self._most_forced:
            self._add_one(_SHOWN, own)
        if force:
            self._add_one(_FORCED, own)
        return force, force or shown < self._most_forced

    def _add_one(self, word: bytes, store: Store) -> None:
        self._classifier.learn(word, store)
        self._classifier.recount(store, -1)

    def _tally(self, word: bytes, store: Store) -> int:
        values = memoryview(store.look_up(self._classifier.extract(word)))
        count = max(values.cast("i")[0], 0)
        if count and self._recipe.classifier == "winnow":
            return round(log(min(values.cast("f")[0], 1e38), PROMOTION))
        return count
