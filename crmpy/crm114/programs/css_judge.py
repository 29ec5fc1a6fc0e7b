"""Scoring and training on CRM114's own files, exactly as its mail scripts do."""

from __future__ import annotations

import os

from crmpy.crm114.config.script_text import reaver_text, trainer_text
from crmpy.crm114.programs.css_files import read_stores, updating
from crmpy.engines.classic.classifier import TextClassifier
from crmpy.verdict import GOOD, SPAM, UNSURE, Verdict, label_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.classic.scores import Scores
    from crmpy.settings import Settings


class CssJudge:
    """`paths` are the files of good mail and of spam."""

    def __init__(self, settings: Settings, paths: list[str], prefix: str) -> None:
        self.engine = TextClassifier(settings.recipe)
        self.paths = paths
        self.settings = settings
        self._prefix = prefix
        self._thick = settings.thick_threshold or 0.0

    def training_text(self, message: bytes) -> bytes:
        return trainer_text(message, self.settings)

    def reaver_verdict(self, message: bytes) -> Verdict:
        settings, pr = self.settings, None
        if settings.priority_list:
            from crmpy.crm114.config.priority import priority_pr

            pr = priority_pr(message, settings.priority_list)
        if pr is not None:
            return Verdict(label_for(pr, 0, 0), pr)
        pr = self._classify(reaver_text(message, settings)).class_pr(0)
        thresholds = settings.good_threshold or 0.0, settings.spam_threshold or 0.0
        return Verdict(label_for(pr, *thresholds), pr)

    def filter_verdict(self, message: bytes) -> tuple[Verdict, bytes]:
        """mailfilter's verdict, and the statistics text."""
        scores = self._classify(self.training_text(message))
        pr = round(scores.pr(), 4)
        label = SPAM if pr <= -self._thick else UNSURE if pr < self._thick else GOOD
        return Verdict(label, pr), os.fsencode(scores.text())

    def trainer_pr(self, message: bytes) -> float:
        return round(self._classify(self.training_text(message)).class_pr(0), 2)

    def learn_if_thin(self, message: bytes, spam: bool, force: bool, refute: bool) -> bool:
        """mailfilter's training. Whether it was needed, which `force` makes no matter."""
        text = self.training_text(message)
        read_stores(self.engine, self.paths)  # A missing file is a fault, not a fresh start.
        with updating(self.engine, self.paths) as stores:
            needed = round(self.engine.classify(text, stores).class_pr(spam), 2) < self._thick
            if needed or force:
                self.engine.learn(text, stores[spam], refute)
        return needed

    def learn_into(self, name: str, message: bytes, refute: bool) -> None:
        with updating(self.engine, [f"{self._prefix}{name}.css"]) as stores:
            self.engine.learn(self.training_text(message), stores[0], refute)

    def _classify(self, text: bytes) -> Scores:
        return self.engine.classify(text, read_stores(self.engine, self.paths))
