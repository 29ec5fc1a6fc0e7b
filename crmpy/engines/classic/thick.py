"""Thick-threshold training: learn a text only while its score is wrong, or right by too little."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from crmpy.engines.classic.classifier import TextClassifier
    from crmpy.engines.classic.scores import Scores
    from crmpy.engines.classic.stores.store import Store


class Step:
    """What one step did. `before` and `after` are the pRs around its learning."""

    def __init__(self, before: float) -> None:
        self.before = self.after = before
        self.learned = self.refuted = False


def reaver_pr(scores: Scores) -> float:
    """The pR as the mail scripts read it from the statistics text: class 0's, as printed."""
    return round(scores.class_pr(0), 2)


def thick_step(
    classifier: TextClassifier,
    text: bytes,
    stores: Sequence[Store],
    spam: bool,
    thick: float,
    pr_of: Callable[[Scores], float] = reaver_pr,
    refute_within: float | None = None,
    known_pr: float | None = None,
) -> Step:
    """mailtrainer's step, on the stores of good mail and of spam, in that order.

    A text within `thick` of the wrong side is learned into its class. If it still is (or is
    within `refute_within`, where that is given), it is also refuted from the other class.
    `known_pr` saves scoring the text first.
    """
    side = -1 if spam else 1
    step = Step(pr_of(classifier.classify(text, stores)) if known_pr is None else known_pr)
    if side * step.before < thick:
        classifier.learn(text, stores[spam])
        step.learned = True
        step.after = pr_of(classifier.classify(text, stores))
        if side * step.after < (thick if refute_within is None else refute_within):
            classifier.learn(text, stores[not spam], refute=True)
            step.refuted = True
    return step
