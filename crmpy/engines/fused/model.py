"""The model that the rest of crmpy sees: messages in, pR out."""

from __future__ import annotations

from crmpy.engines.fused import receipt as receipts
from crmpy.engines.fused.decision import GOOD_THRESHOLD, SPAM_THRESHOLD
from crmpy.engines.fused.images import Layer
from crmpy.engines.fused.margin import NOBODY, Margin
from crmpy.engines.fused.message_memory import MessageMemory
from crmpy.engines.fused.passage_scorer import PassageScorer
from crmpy.engines.fused.reputation import SenderReputation
from crmpy.engines.fused.scorer import Scorer
from crmpy.engines.fused.view_table import GRAMS, RELATIONS
from crmpy.engines.fused.views import Extractor
from crmpy.engines.hashing import Scheme

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from crmpy.engines.fused.learner import Learner
    from crmpy.engines.interface import Images
    from crmpy.settings import Settings
    from crmpy.verdict import Evidence

# Further copies of a mailing are counted only while the model is unsure of them.
COPIES_COUNTED = 3


class FusedModel:
    def __init__(self, settings: Settings, images: Images, shared: Images | None) -> None:
        good, spam, recipe = settings.good_threshold, settings.spam_threshold, settings.recipe
        self.good_threshold = GOOD_THRESHOLD if good is None else good
        self.spam_threshold = SPAM_THRESHOLD if spam is None else spam
        self.extractor = Extractor(Scheme(recipe.hash, recipe.token_hash), recipe.numeric)
        self._own = own = Layer(images, recipe)
        below = Layer(shared, recipe) if shared else None
        layers = [own, below] if below else [own]
        stores = (own.store, own.totals), (below.store, below.totals) if below else None
        self._margin = Margin(*stores)
        self._passages = PassageScorer(self.extractor, self._margin, Margin(*stores))
        indexes = [layer.index for layer in layers]
        self._sender = SenderReputation(self.extractor, Margin(*stores), indexes)
        self._memory = MessageMemory(self.extractor, indexes)
        thresholds = self.good_threshold, self.spam_threshold
        parts = self._margin, self._passages, self._sender, self._memory
        self.scorer = Scorer(self.extractor, *parts, layers, thresholds)
        self._learner: Learner | None = None

    def score(self, message: bytes) -> float:
        self.extractor.extract(message, False)
        return self.scorer.score()

    def explain(self, message: bytes) -> list[Evidence]:
        from crmpy.engines.fused.explanation import explain

        self.extractor.extract(message, True)
        return explain(self.scorer)

    def extract(self, message: bytes) -> bytes:
        self.extractor.extract(message, False)
        return self.extractor.dump()

    def learn(self, message: bytes, spam: bool, extracted: bytes = b"") -> int:
        if extracted:
            self.extractor.load(message, extracted)
        else:
            self.extractor.extract(message, False)
        self._sender.look_up()
        copies = len(self._memory.copies(spam))
        if copies >= COPIES_COUNTED and self._tells_nothing_new(spam):
            self._memory.remember(spam, 0)
            self._note_uncounted(spam, 1)
            return receipts.NOT_COUNTED
        self._passages.measure(self._sender.has_changed, spam)
        self.learner.count(spam)
        return self._weigh(spam, 0, copies > 0)

    def _tells_nothing_new(self, spam: bool) -> bool:
        features = self.extractor
        margin = self._margin.score(features.keys.keys, features.ends)
        return self.learner.is_mastered(spam, margin) and not self._sender.would_change(spam)

    def _note_uncounted(self, spam: bool, step: int) -> None:
        uncounted = self._own.index.uncounted
        uncounted[spam] = min(max(uncounted[spam] + step, 0), 0xFFFFFFFF)

    def adopt(self, message: bytes, spam: bool, strength: float) -> int:
        """As `learn`, for a message that format 1 has weighed, and counted in the views it had."""
        features, margin = self.extractor, self._margin
        features.extract(message, False)
        self._sender.look_up()
        self._passages.measure(self._sender.has_changed, NOBODY)
        first = features.ends[RELATIONS]
        margin.own.count = features.ends[GRAMS] - first
        margin.store.locate(features.keys.keys[first:], margin.own, True)
        margin.store.tally(margin.own, spam, 1)
        margin.locate(features.keys.keys, features.ends, False)
        return self._weigh(spam, strength, bool(self._memory.copies(spam)))

    def _weigh(self, spam: bool, strength: float, is_copy: bool) -> int:
        """The weights learn from whichever decided, the whole or a passage, so the two agree."""
        if self._passages.passage is not None:
            self._margin.locate(self.extractor.keys.keys, self.extractor.ends, False)
        is_mastered = self.learner.is_mastered(spam, self._passages.margin)
        rivals = [] if is_mastered else self._memory.copies(not spam)
        serial, strength = self.learner.weigh(spam, strength, is_copy, rivals)
        self._memory.remember(spam, serial)
        return receipts.pack(serial, strength, self._sender.state)

    def unlearn(self, message: bytes, spam: bool, receipt: int) -> None:
        serial, strength, state = receipts.unpack(receipt)
        features = self.extractor
        features.extract(message, False)
        if receipt == receipts.NOT_COUNTED:
            self._note_uncounted(spam, -1)
        else:
            self._sender.write(state)
            self.learner.unlearn(features.keys.keys, features.ends, spam, serial, strength)
        self._memory.forget(spam, serial)

    @property
    def learner(self) -> Learner:
        """Made on first use, since a delivery does not learn."""
        if self._learner is None:
            from crmpy.engines.fused.learner import Learner

            own = self._own
            self._learner = Learner(self._margin, own.totals, own.memory, own.index.ham_figures)
        return self._learner

    def fullness(self) -> float:
        return self._margin.store.fullness()

    def remember_contacts(self, digests: Iterable[int]) -> None:
        for digest in digests:
            self._own.index.contacts.put(digest, True)
            self._own.index.has_contacts[0] = 1

    def sketch(self, message: bytes) -> bytes:
        self.extractor.extract(message, False)
        return self._memory.sketch()

    def same_campaign(self, sketch: bytes, others: bytes | memoryview) -> list[int]:
        return self._memory.same_campaign(sketch, others)

    def trusts_sender(self, message: bytes) -> bool:
        self.extractor.extract(message, False)
        self._sender.look_up()
        return self._sender.has_good_record or self.scorer.was_asked_for()

    def own_label(self, message: bytes) -> bool | None:
        self.extractor.extract(message, False)
        return self._memory.own_label()
