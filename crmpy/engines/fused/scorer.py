"""Scoring the message in the extractor: measure it, decide, and keep the verdict within limits."""

import cython
from cython.cimports.crmpy.engines.fused.decision import Measurements, decide
from cython.cimports.crmpy.engines.fused.limits import Limits
from cython.cimports.crmpy.engines.fused.margin import Margin
from cython.cimports.crmpy.engines.fused.message_memory import MessageMemory
from cython.cimports.crmpy.engines.fused.passage_scorer import PassageScorer
from cython.cimports.crmpy.engines.fused.reputation import SenderReputation
from cython.cimports.crmpy.engines.fused.views import Extractor
from cython.cimports.crmpy.native import f64

from crmpy.engines.fused.decision import FULL_LIKENESS
from crmpy.engines.fused.images import Layer
from crmpy.engines.fused.margin import NOBODY
from crmpy.engines.fused.message_memory import SAME_CAMPAIGN
from crmpy.engines.fused.ring import CONTENT, ORIGIN

# Why a message may not be good.
UNRENDERED = "it is too intricate to tell what it shows, so it is not called good"
SUSPECT_PASSAGE = "part of it is too like spam to call it good"
STRANGERS_TEXT = "it is from a stranger and its text is like spam, however familiar its header is"
ONLY_CLAIMS = "only its sender and links speak for it, and those can be forged"
# Why it may not be spam.
ASKED_FOR = "you have written to the sender, so it is not called spam"
NOT_JUNKED = "it is like mail that you junked, but from a good source that you have never junked"
# Why it may be neither.
TOO_LITTLE = "too little in it speaks either way"
CONTESTED = "both good mail and spam with much the same text have come from this sender's domain"

# The odds lean one way or the other with the amounts trained. A verdict takes some margin as well.
LEAST_GOOD_MARGIN, LEAST_SPAM_MARGIN = 0.2, 0.1
# A stranger's text that gives this much margin keeps a message from being good.
SPAMLIKE_TEXT = 0.4
# Sketches must differ in likeness by this much to show which class is the nearer.
CLEARLY_NEARER = 0.1


class Scorer:
    """After `score`, `odds` is the decision's pR, and `limited` is that after any `limit`."""

    def __init__(
        self,
        features: Extractor,
        whole: Margin,
        passages: PassageScorer,
        sender: SenderReputation,
        memory: MessageMemory,
        layers: list[Layer],
        thresholds: tuple[float, float],
    ) -> None:
        self.features, self.passages, self.sender, self.memory = features, passages, sender, memory
        self.good_threshold, self.spam_threshold = thresholds
        self.measurements = Measurements()
        self.odds, self.limited, self.limit = 0.0, 0.0, ""
        self._whole = whole
        self._own, self._shared = layers[0], layers[len(layers) - 1]
        shared = self._shared
        self._site = Margin((shared.store, shared.totals), None) if len(layers) > 1 else None
        self._limits = Limits(*thresholds)

    def score(self) -> float:
        pr: f64 = decide(self.measure())
        self.odds = pr
        self.limit = ""
        if (limited := self._limits.not_good(pr)) < pr:
            self.limit = self._why_not_good()
        elif (limited := self._limits.not_spam(pr)) > pr:
            self.limit = self._why_not_spam()
        self.limited = pr = limited if self.limit else pr
        spam = self.memory.label()
        return pr if spam is None else self._limits.as_trained(pr, spam)

    def measure(self) -> Measurements:
        self.measurements = it = Measurements()
        whole = self._whole
        self.sender.look_up()
        self.passages.measure(self.sender.has_changed, NOBODY)
        if self.sender.is_stranger and self.features.is_from_a_group():
            self.passages.doubt_the_group()
        it.margin, it.has_new_structure = self.passages.margin, whole.has_new_structure
        it.domain_prior = self.sender.domain_prior
        it.ham, it.spam = whole.total(False), whole.total(True)
        it.ham_trained = it.ham + self._own.index.uncounted[0]
        if self._shared is not self._own:
            it.ham_trained += self._shared.index.uncounted[0]
        # A user's own figures stand in for the site's once they rest on more mail.
        is_own = self._own is self._shared or min(self._own.totals) > min(self._shared.totals)
        figures = (self._own if is_own else self._shared).index.ham_figures
        it.ham_margin = figures[0]
        copies: f64 = figures[1]
        # Bounded, since a reader may see a write in progress.
        it.ham_mailings = it.ham * (1 - copies if 0 <= copies <= 1 else 1)
        # Likeness is slow to measure, and matters only on the spam side.
        # A model carried over from format 1 has nothing to measure it by.
        if it.margin > 0 and self.memory.holds_spam():
            it.content_likeness = self.memory.likeness(CONTENT, True, FULL_LIKENESS)
            if self.features.has_header():
                it.origin_likeness = self.memory.likeness(ORIGIN, True, FULL_LIKENESS)
        return it

    def _why_not_good(self) -> str:
        if self.features.is_partly_unrendered:
            return UNRENDERED
        if self.passages.suspect is not None:
            return SUSPECT_PASSAGE
        if self.sender.is_stranger and self._whole.text_part() > SPAMLIKE_TEXT:
            return STRANGERS_TEXT
        if self.passages.margin > -LEAST_GOOD_MARGIN:
            return TOO_LITTLE
        if self.passages.without_claims() > 0:
            return ONLY_CLAIMS
        if self.odds - self.measurements.domain_prior < self.good_threshold <= self.odds:
            return ONLY_CLAIMS
        return CONTESTED if self._is_contested(False) else ""

    def _why_not_spam(self) -> str:
        if self.was_asked_for():
            return ASKED_FOR
        if self.passages.margin < LEAST_SPAM_MARGIN:
            return TOO_LITTLE
        # Junking one list must not junk its sister, which has the same writers and servers.
        if (
            self._site
            and self.sender.is_good_source()
            and self._site.score(self.features.keys.keys, self.features.ends) < 0
        ):
            return NOT_JUNKED
        return CONTESTED if self._is_contested(True) else ""

    def was_asked_for(self) -> bool:
        """A forger would not know the Message-ID of the user's own message."""
        if not self.sender.is_correspondent:
            return False
        features = self.features
        return self.sender.is_reply or not features.relations.has_failed_checks(features.reading)

    def _is_contested(self, spam: cython.bint) -> cython.bint:
        """A real service can carry a stranger's text, in a template that says nothing of it."""
        # In a group, replies quote each other, whatever their labels.
        if not self.sender.sends_both or self.features.is_from_a_group():
            return False
        other = self.memory.likeness(CONTENT, not spam, 1)
        if other < SAME_CAMPAIGN:
            return False
        return self.memory.likeness(CONTENT, spam, 1) < other + CLEARLY_NEARER
