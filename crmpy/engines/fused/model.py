"""The model that the rest of crmpy sees: messages in, pR out."""

from __future__ import annotations

from crmpy.engines.fused import sketches
from crmpy.engines.fused import view_table as V
from crmpy.engines.fused.digests import ABSENT
from crmpy.engines.fused.images import Layer
from crmpy.engines.fused.margin import NOBODY, Margin
from crmpy.engines.fused.passages import PassageFinder
from crmpy.engines.fused.views import Extractor
from crmpy.engines.hashing import Scheme
from crmpy.verdict import Evidence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from crmpy.engines.fused.learner import Learner
    from crmpy.engines.interface import Images
    from crmpy.settings import Settings

# pR is the base-10 log of the odds that a message is good.
PR_PER_MARGIN = -2.0
GOOD_THRESHOLD, SPAM_THRESHOLD = 0.5, -1.3
_HIGHEST_CHASED = 30
_CONTENT = (V.LINKS, V.ATTACHED, V.WORDS, V.PAIRS)


def _margin_past(threshold: float) -> float:
    """A threshold out of all reach means "never give this verdict", and is not chased."""
    return (threshold + 0.02) / -PR_PER_MARGIN if threshold <= _HIGHEST_CHASED else 0.0


class FusedModel:
    def __init__(self, settings: Settings, images: Images, shared: Images | None) -> None:
        good, spam, recipe = settings.good_threshold, settings.spam_threshold, settings.recipe
        self.good_threshold = GOOD_THRESHOLD if good is None else good
        self.spam_threshold = SPAM_THRESHOLD if spam is None else spam
        scheme = Scheme(recipe.hash, recipe.token_hash)
        self.extractor = Extractor(scheme, recipe.numeric)
        self._own = own = Layer(images, recipe)
        self._shared = below = Layer(shared, recipe) if shared else None
        stores = (own.store, own.totals), (below.store, below.totals) if below else None
        self._margin = Margin(*stores)
        self._finder = PassageFinder(scheme, Margin(*stores))
        self._learner: Learner | None = None

    def score(self, message: bytes) -> float:
        return self._score(message, labelled=False)

    def learn(self, message: bytes, spam: bool) -> int:
        features = self.extractor
        features.extract(message, False)
        return self._remember(spam, self._learning().learn(features.keys.keys, features.ends, spam))

    def adopt(self, message: bytes, spam: bool, strength: float) -> int:
        """As `learn`, for a message that an older format has counted and weighed already."""
        features = self.extractor
        features.extract(message, False)
        receipt = self._learning().adopt(features.keys.keys, features.ends, spam, strength)
        return self._remember(spam, receipt)

    def _remember(self, spam: bool, receipt: int) -> int:
        self._own.seen.trained.put(self.extractor.digest, spam)
        self._own.seen.rings[spam].add(self._sketch(), receipt & 0xFFFFFFFF)
        return receipt

    def unlearn(self, message: bytes, spam: bool, receipt: int) -> None:
        features = self.extractor
        features.extract(message, False)
        self._learning().unlearn(features.keys.keys, features.ends, spam, receipt)
        self._own.seen.trained.remove(features.digest)
        self._own.seen.rings[spam].remove(receipt & 0xFFFFFFFF)

    def remember_contacts(self, digests: Iterable[int]) -> None:
        for digest in digests:
            self._own.seen.contacts.put(digest, True)

    def _sketch(self) -> bytes:
        return sketches.sketch_of(self.extractor.keys.keys, self.extractor.ends, _CONTENT)

    def sketch(self, message: bytes) -> bytes:
        self.extractor.extract(message, False)
        return self._sketch()

    def same_campaign(self, sketch: bytes, others: bytes | memoryview) -> list[int]:
        return sketches.alike(sketch, others, 0.5)

    def trusts_sender(self, message: bytes) -> bool:
        self._score(message, labelled=False)
        return bool(self._margin.parts[V.SENDER] < -0.2)

    def own_label(self, message: bytes) -> bool | None:
        sketch = self.sketch(message)
        if (label := self._own.seen.trained.get(self.extractor.digest)) != ABSENT:
            return bool(label)
        ham, spam = (ring.nearest(sketch)[0] for ring in self._own.seen.rings)
        return spam > ham if max(ham, spam) >= 0.5 else None

    def explain(self, message: bytes) -> list[Evidence]:
        """The weights add up to the score. Runs of bytes count towards the word they are in."""
        self._score(message, labelled=True)
        weights: dict[tuple[str, str], float] = {}
        labels = self.extractor.keys.labels or ()
        for (source, text), share in zip(labels, self._margin.shares(), strict=True):
            label = source.decode(), text.decode(errors="replace").lower()
            weights[label] = weights.get(label, 0.0) + PR_PER_MARGIN * share
        evidence = [Evidence(*label, weight) for label, weight in weights.items() if weight]
        return sorted(evidence, key=lambda piece: -abs(piece.weight))

    def fullness(self) -> float:
        return self._margin.store.fullness()

    def _score(self, message: bytes, labelled: bool) -> float:
        features = self.extractor
        features.extract(message, labelled)
        self._margin.locate(features.keys.keys, features.ends, False)
        return 0.0 + PR_PER_MARGIN * self._margin.measure(NOBODY)

    def _learning(self) -> Learner:
        if self._learner is None:
            from crmpy.engines.fused.learner import Learner

            good = max(self.good_threshold, self.spam_threshold)
            needed = _margin_past(good), _margin_past(-self.spam_threshold)
            self._learner = Learner(self._margin, self._own.totals, self._own.memory, needed)
        return self._learner
