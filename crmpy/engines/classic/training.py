"""Training a CRM114 classifier on labelled mail, so that a correction sticks and can be undone."""

from __future__ import annotations

from math import inf

from crmpy.engines.classic.balance import Balance
from crmpy.engines.classic.thick import Step, thick_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.classic.scoring import MailScorer

# Enough to reverse many wrong trainings of one message, and at two bits each, a 32-bit receipt.
MOST_STEPS = 16
_LEARNED, _REFUTED = 1, 2


class MailTrainer:
    def __init__(self, scorer: MailScorer) -> None:
        self._scorer = scorer
        self._classifier = scorer.classifier
        self._stores = scorer.stores
        recipe = scorer.classifier.recipe
        self._balance = Balance(recipe, scorer.stores)
        # mailreaver's pR for Winnow ignores the spam file, so more steps would not move it.
        self._most_steps = 1 if recipe.classifier == "winnow" and scorer.as_scripts else MOST_STEPS

    def learn(self, message: bytes, spam: bool, known_pr: float | None = None) -> int:
        """The receipt has two bits for each step, lowest first: _LEARNED and _REFUTED.

        `known_pr` is the message's score on the stores as they are now.
        """
        scorer = self._scorer
        text = scorer.text(message, training=True)
        if scorer.as_scripts:
            first = thick_step(self._classifier, text, self._stores, spam, scorer.thick_threshold)
        else:
            forced, has_counted = self._balance.count(spam)
            thick = inf if forced else scorer.thick_threshold
            before = None if has_counted else known_pr
            # Refuting what is already on the right side costs accuracy.
            first = thick_step(
                self._classifier, text, self._stores, spam, thick, scorer.pr, 0, before
            )
        steps = [first]
        if scorer.as_scripts or self._shortfall(first.after, spam) > 0:
            steps += self._reach_verdict(message, text, spam)
        bits = [step.learned * _LEARNED | step.refuted * _REFUTED for step in steps]
        return sum(pair << 2 * number for number, pair in enumerate(bits))

    def _reach_verdict(self, message: bytes, text: bytes, spam: bool) -> list[Step]:
        """Take further steps until the message gets its verdict, or plainly never will."""
        steps: list[Step] = []
        sure = -self._scorer.spam_threshold if spam else self._scorer.good_threshold
        shortfall = self._shortfall(self._scorer.score(message), spam)
        while shortfall > 0 and (allowed := self._most_steps - 1 - len(steps)):
            steps.append(
                thick_step(self._classifier, text, self._stores, spam, inf, self._scorer.pr, sure)
            )
            # It is still one message. Counting it again would tilt every other score.
            self._classifier.recount(self._stores[spam], -1)
            if steps[-1].refuted:
                self._classifier.recount(self._stores[not spam], 1)
            before, shortfall = shortfall, self._shortfall(self._scorer.score(message), spam)
            # A very short message has too few features to reach the threshold.
            if shortfall < sure and (before - shortfall) * allowed < shortfall:
                break
        return steps

    def _shortfall(self, pr: float, spam: bool) -> float:
        shown, scorer = round(pr, 2), self._scorer
        return shown - scorer.spam_threshold if spam else scorer.good_threshold - shown

    def unlearn(self, message: bytes, spam: bool, receipt: int) -> None:
        text = self._scorer.text(message, training=True)
        own, other = self._stores[spam], self._stores[not spam]
        for number in range(MOST_STEPS):
            if receipt >> 2 * number & _LEARNED:
                if number:
                    self._classifier.recount(own, 1)
                self._classifier.learn(text, own, refute=True)
            if receipt >> 2 * number & _REFUTED:
                self._classifier.restore(text, other)
                if number:
                    self._classifier.recount(other, -1)
