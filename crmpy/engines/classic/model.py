"""CRM114's classifiers as mail filters: messages in, pR out."""

from __future__ import annotations

from math import inf

from crmpy.crm114.config.script_text import reaver_text, trainer_text
from crmpy.engines.classic.balance import Balance
from crmpy.engines.classic.classifier import TextClassifier
from crmpy.engines.classic.thick import Step, thick_step
from crmpy.mail.splice import without_verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from crmpy.engines.classic.scores import Scores
    from crmpy.engines.interface import Images
    from crmpy.settings import Settings
    from crmpy.verdict import Evidence

FILE_NAMES = ("nonspam.css", "spam.css")

# The pR that makes a verdict, and the pR that training aims for.
_THRESHOLDS = {"osb": (5, 5), "markovian": (5, 20), "osbf": (5, 20), "winnow": (0.1, 0.25)}
_MOST_STEPS = 16
_LEARNED, _REFUTED = 1, 2


def _given(setting: float | None, default: float) -> float:
    return default if setting is None else setting


class ClassicModel:
    """In a CRM114 directory (`script_text`) it reads and scores mail as CRM114's scripts do."""

    def __init__(self, settings: Settings, images: Images) -> None:
        self.engine = TextClassifier(settings.recipe)
        self.stores = [self.engine.open(name, images[name]) for name in FILE_NAMES]
        self._settings = settings
        self._balance = Balance(settings.recipe, self.stores)
        self._scripted = settings.script_text
        winnow = settings.recipe.classifier == "winnow"
        sure, thick = (5, 5) if self._scripted else _THRESHOLDS[settings.recipe.classifier]
        self.good_threshold = _given(settings.good_threshold, sure)
        self.spam_threshold = _given(settings.spam_threshold, -sure)
        self._thick = _given(settings.thick_threshold, thick)
        # mailreaver's pR for Winnow says nothing of the spam file, so it is not worth chasing.
        self._most_steps = 1 if winnow and self._scripted else _MOST_STEPS
        if winnow and not self._scripted:
            from crmpy.engines.classic.winnow import score_capped

            self.engine.score = score_capped
        if settings.recipe.numeric:
            from crmpy.engines.numeric import Measurements

            self.engine.measurements = Measurements()

    def score(self, message: bytes) -> float:
        return self._pr(self.engine.classify(self._text(message), self.stores))

    def extract(self, message: bytes) -> bytes:
        return b""

    def learn(self, message: bytes, spam: bool, extracted: bytes = b"") -> int:
        """The receipt has two bits for each step, lowest first: _LEARNED and _REFUTED."""
        text = self._text(message, training=True)
        if self._scripted:
            first = thick_step(self.engine, text, self.stores, spam, self._thick)
        else:
            thick = inf if self._balance.forces(spam) else self._thick
            # Refuting what is already on the right side costs accuracy.
            first = thick_step(self.engine, text, self.stores, spam, thick, self._pr, 0)
        steps = [first]
        if self._scripted or self._shortfall(first.after, spam) > 0:
            steps += self._reach_verdict(message, text, spam)
        bits = [step.learned * _LEARNED | step.refuted * _REFUTED for step in steps]
        return sum(pair << 2 * number for number, pair in enumerate(bits))

    def _reach_verdict(self, message: bytes, text: bytes, spam: bool) -> list[Step]:
        """Take further steps until the message gets its verdict, or plainly never will."""
        steps: list[Step] = []
        sure = -self.spam_threshold if spam else self.good_threshold
        shortfall = self._shortfall(self.score(message), spam)
        while shortfall > 0 and (allowed := self._most_steps - 1 - len(steps)):
            steps.append(thick_step(self.engine, text, self.stores, spam, inf, self._pr, sure))
            # It is still one message. Counting it again would tilt every other score.
            self.engine.recount(self.stores[spam], -1)
            if steps[-1].refuted:
                self.engine.recount(self.stores[not spam], 1)
            before, shortfall = shortfall, self._shortfall(self.score(message), spam)
            # A very short message has too few features to reach the threshold.
            if shortfall < sure and (before - shortfall) * allowed < shortfall:
                break
        return steps

    def _shortfall(self, pr: float, spam: bool) -> float:
        return round(pr, 2) - self.spam_threshold if spam else self.good_threshold - round(pr, 2)

    def unlearn(self, message: bytes, spam: bool, receipt: int) -> None:
        text = self._text(message, training=True)
        own, other = self.stores[spam], self.stores[not spam]
        for number in range(_MOST_STEPS):
            if receipt >> 2 * number & _LEARNED:
                if number:
                    self.engine.recount(own, 1)
                self.engine.learn(text, own, refute=True)
            if receipt >> 2 * number & _REFUTED:
                self.engine.restore(text, other)
                if number:
                    self.engine.recount(other, -1)

    def explain(self, message: bytes) -> list[Evidence]:
        from crmpy.engines.classic.evidence import evidence

        return evidence(self.engine, self._text(message), self.stores)

    def fullness(self) -> float:
        return max(store.fullness() for store in self.stores)

    # CRM114's files have no room for whole messages or for senders.

    def remember_contacts(self, digests: Iterable[int]) -> None:
        pass

    def sketch(self, message: bytes) -> bytes:
        return b""

    def same_campaign(self, sketch: bytes, others: bytes | memoryview) -> list[int]:
        return []

    def trusts_sender(self, message: bytes) -> bool:
        return False

    def own_label(self, message: bytes) -> bool | None:
        return None

    def _text(self, message: bytes, training: bool = False) -> bytes:
        """The text for the engine, which also takes this message's measurements."""
        message = without_verdict(message)
        if self.engine.measurements:
            from crmpy.engines.measure import measure_message

            measure_message(message, self.engine.measurements)
        if self._scripted:
            return (trainer_text if training else reaver_text)(message, self._settings)
        return message[: self._settings.decision_length]

    def _pr(self, scores: Scores) -> float:
        return scores.class_pr(0) if self._scripted else scores.pr()
