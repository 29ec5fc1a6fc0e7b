"""The model that the rest of crmpy sees: messages in, pR out."""

from __future__ import annotations

from crmpy.engines.fused.margin import NOBODY, Margin
from crmpy.engines.fused.views import Views
from crmpy.engines.hashing import Scheme
from crmpy.verdict import Evidence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.fused.learner import Learner
    from crmpy.engines.fused.stores.tally import TallyStore
    from crmpy.settings import Settings

# pR is the base-10 log of the odds that a message is good.
PR_PER_MARGIN = -2.0
GOOD_THRESHOLD, SPAM_THRESHOLD = 0.5, -1.3
_HIGHEST_CHASED = 30


def _margin_past(threshold: float) -> float:
    """A threshold out of all reach means "never give this verdict", and is not chased."""
    return (threshold + 0.02) / -PR_PER_MARGIN if threshold <= _HIGHEST_CHASED else 0.0


class FusedModel:
    def __init__(
        self,
        settings: Settings,
        own: tuple[TallyStore, memoryview],
        memory: memoryview,
        shared: tuple[TallyStore, memoryview] | None,
    ) -> None:
        good, spam, recipe = settings.good_threshold, settings.spam_threshold, settings.recipe
        self.good_threshold = GOOD_THRESHOLD if good is None else good
        self.spam_threshold = SPAM_THRESHOLD if spam is None else spam
        self.views = Views(Scheme(recipe.hash, recipe.token_hash), recipe.numeric)
        self._margin = Margin(own, shared)
        self._learned = own[1], memory
        self._learner: Learner | None = None

    def score(self, message: bytes) -> float:
        return self._score(message, labelled=False)

    def learn(self, message: bytes, spam: bool) -> int:
        self.views.extract(message, False)
        return self._learning().learn(self.views.keys.keys, self.views.ends, spam)

    def unlearn(self, message: bytes, spam: bool, receipt: int) -> None:
        self.views.extract(message, False)
        self._learning().unlearn(self.views.keys.keys, self.views.ends, spam, receipt)

    def explain(self, message: bytes) -> list[Evidence]:
        """The weights add up to the score. Runs of bytes count towards the word they are in."""
        self._score(message, labelled=True)
        weights: dict[tuple[str, str], float] = {}
        labels = self.views.keys.labels or ()
        for (source, text), share in zip(labels, self._margin.shares(), strict=True):
            label = source.decode(), text.decode(errors="replace").lower()
            weights[label] = weights.get(label, 0.0) + PR_PER_MARGIN * share
        evidence = [Evidence(*label, weight) for label, weight in weights.items() if weight]
        return sorted(evidence, key=lambda piece: -abs(piece.weight))

    def fullness(self) -> float:
        return self._margin.store.fullness()

    def _score(self, message: bytes, labelled: bool) -> float:
        views = self.views
        views.extract(message, labelled)
        self._margin.locate(views.keys.keys, views.ends, False)
        return 0.0 + PR_PER_MARGIN * self._margin.measure(NOBODY)

    def _learning(self) -> Learner:
        if self._learner is None:
            from crmpy.engines.fused.learner import Learner

            good = max(self.good_threshold, self.spam_threshold)
            needed = _margin_past(good), _margin_past(-self.spam_threshold)
            self._learner = Learner(self._margin, *self._learned, needed)
        return self._learner
