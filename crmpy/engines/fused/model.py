"""The model that the rest of crmpy sees: messages in, pR out."""

from __future__ import annotations

from crmpy.engines.fused import receipt as receipts
from crmpy.engines.fused.calibration import (
    PR_PER_MARGIN,
    SPAM_PR,
    evidence_of,
    honest_pr,
    unsure_pr,
)
from crmpy.engines.fused.history import History, has_changed, has_good_record
from crmpy.engines.fused.images import Layer
from crmpy.engines.fused.judge import Judge
from crmpy.engines.fused.margin import NOBODY, Margin
from crmpy.engines.fused.memory import MessageMemory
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

GOOD_THRESHOLD, SPAM_THRESHOLD = 0.5, SPAM_PR
# A threshold beyond this means "never give this verdict", even to a message that was trained.
_FARTHEST_THRESHOLD = 30
# Verdicts go by the pR as printed, to two decimals.
_JUST_PAST = 0.02
# Learning takes a spam only just past the bar, so its next copy gets up to this much more margin.
_PER_COPY = 0.75
# Unless its header gives no more than this, as that of good mail which quotes the spam would.
_HAMS_HEADER = -0.3


class FusedModel:
    def __init__(self, settings: Settings, images: Images, shared: Images | None) -> None:
        good, spam, recipe = settings.good_threshold, settings.spam_threshold, settings.recipe
        self.good_threshold = GOOD_THRESHOLD if good is None else good
        self.spam_threshold = SPAM_THRESHOLD if spam is None else spam
        self.extractor = Extractor(Scheme(recipe.hash, recipe.token_hash), recipe.numeric)
        self._own = own = Layer(images, recipe)
        below = Layer(shared, recipe) if shared else None
        self._layers = [own, below] if below else [own]
        stores = (own.store, own.totals), (below.store, below.totals) if below else None
        self._margin, side = Margin(*stores), Margin(*stores)
        self._judge = Judge(self.extractor, self._margin, side)
        seen = [layer.seen for layer in self._layers]
        self._history = History(self.extractor, side, seen)
        self._memory = MessageMemory(self.extractor, seen)
        self._learner: Learner | None = None

    def score(self, message: bytes) -> float:
        self.extractor.extract(message, False)
        self._measure()
        return self._as_trained(self._honest_pr())

    def explain(self, message: bytes) -> list[Evidence]:
        from crmpy.engines.fused import explanation

        self.extractor.extract(message, True)
        self._measure()
        if not (evidence := explanation.of_features(self.extractor, self._judge)):
            return []
        plain, honest = PR_PER_MARGIN * self._judge.margin, self._honest_pr()
        familiarity = explanation.of_familiarity(self._memory, self._as_trained(honest) - honest)
        evidence += explanation.of_passage(self._judge)
        evidence = [*explanation.calibrated(evidence, plain, honest), familiarity]
        return sorted(evidence, key=lambda piece: -abs(piece.weight))

    def _measure(self, label: int = NOBODY) -> int:
        """Judge the message in the extractor. Gives the state of its sender's history."""
        history = self._history.look_up()
        self._judge.measure(has_changed(history), label)
        return history

    def _honest_pr(self) -> float:
        judge = self._judge
        if judge.margin <= 0:
            return 0.0 + PR_PER_MARGIN * judge.margin
        pr = self._calibrated(judge.margin)
        if judge.passage is not None and judge.whole > 0:
            # The whole may be the more like known spam, and no passage may make it look better.
            self.extractor.replace_text(None)
            pr = min(pr, self._calibrated(judge.whole))
        return pr

    def _calibrated(self, margin: float) -> float:
        own, below = self._own, self._layers[-1]
        # A user's own bars stand in for the site's once they rest on more mail.
        margin_bar, evidence_bar = (
            own if own is below or min(own.totals) > min(below.totals) else below
        ).seen.bars
        if not margin_bar:
            # No bars are set until both classes are learned, which an upgraded model did before.
            knows_both = self._margin.total(False) and self._margin.total(True)
            return PR_PER_MARGIN * margin if knows_both else unsure_pr(margin)
        whole = self._margin
        near_the_bar = abs(margin - margin_bar) < _PER_COPY
        if near_the_bar and self.extractor.passage is None and whole.header_part() > _HAMS_HEADER:
            margin += _PER_COPY * self._memory.copy_of_spam()
        if margin < margin_bar:
            return unsure_pr(margin)
        evidence = evidence_of(margin, self._memory.likeness_to_spam(), whole)
        return honest_pr(margin, evidence, margin_bar, evidence_bar)

    def _as_trained(self, pr: float) -> float:
        """A message that was trained gets its label's verdict, and no other mail is moved by it."""
        spam = self._memory.label()
        if spam and self.spam_threshold >= -_FARTHEST_THRESHOLD:
            return min(pr, self.spam_threshold - _JUST_PAST)
        if spam is False and self.good_threshold <= _FARTHEST_THRESHOLD:
            return max(pr, self.good_threshold + _JUST_PAST)
        return pr

    def extract(self, message: bytes) -> bytes:
        self.extractor.extract(message, False)
        return self.extractor.dump()

    def learn(self, message: bytes, spam: bool, extracted: bytes = b"") -> int:
        if extracted:
            self.extractor.load(message, extracted)
        else:
            self.extractor.extract(message, False)
        history = self._measure(spam)
        self._learning().count(spam)
        return self._weigh(spam, history, 0)

    def adopt(self, message: bytes, spam: bool, strength: float) -> int:
        """As `learn`, for a message that an older format has weighed, and counted in its views."""
        features, margin = self.extractor, self._margin
        features.extract(message, False)
        history = self._measure()
        first = features.ends[RELATIONS]
        margin.own.count = features.ends[GRAMS] - first
        margin.store.locate(features.keys.keys[first:], margin.own, True)
        margin.store.tally(margin.own, spam, 1)
        margin.locate(features.keys.keys, features.ends, False)
        return self._weigh(spam, history, strength)

    def _weigh(self, spam: bool, history: int, strength: float) -> int:
        """The weights learn from whichever decided, the whole or a passage, so the two agree."""
        if self._judge.passage is not None:
            self._margin.locate(self.extractor.keys.keys, self.extractor.ends, False)
        likeness = self._memory.likeness_to_spam() if spam else 0
        serial, strength = self._learning().weigh(spam, likeness, strength)
        self._memory.remember(spam, serial)
        return receipts.pack(serial, strength, history)

    def unlearn(self, message: bytes, spam: bool, receipt: int) -> None:
        serial, strength, history = receipts.unpack(receipt)
        features = self.extractor
        features.extract(message, False)
        self._history.write(history)
        self._learning().unlearn(features.keys.keys, features.ends, spam, serial, strength)
        self._memory.forget(spam, serial)

    def _learning(self) -> Learner:
        if self._learner is None:
            from crmpy.engines.fused.learner import Learner

            own = self._own
            self._learner = Learner(self._margin, own.totals, own.memory, own.seen.bars)
        return self._learner

    def fullness(self) -> float:
        return self._margin.store.fullness()

    def remember_contacts(self, digests: Iterable[int]) -> None:
        for digest in digests:
            self._own.seen.contacts.put(digest, True)
            self._own.seen.has_contacts[0] = 1

    def sketch(self, message: bytes) -> bytes:
        self.extractor.extract(message, False)
        return self._memory.sketch()

    def same_campaign(self, sketch: bytes, others: bytes | memoryview) -> list[int]:
        return self._memory.same_campaign(sketch, others)

    def trusts_sender(self, message: bytes) -> bool:
        self.extractor.extract(message, False)
        return has_good_record(self._history.look_up())

    def own_label(self, message: bytes) -> bool | None:
        self.extractor.extract(message, False)
        return self._memory.own_label()
