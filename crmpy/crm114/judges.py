"""What the scripts score and train with: CRM114's own files, or a model that replaced them."""

from __future__ import annotations

import os

from crmpy.classifiers.engine import Engine
from crmpy.crm114.css_files import read_stores, updating
from crmpy.errors import InputError
from crmpy.mail.script_text import reaver_text, trainer_text
from crmpy.verdict import GOOD, SPAM, UNSURE, Verdict, label_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import TypeAlias

    from crmpy.classifiers.scores import Scores
    from crmpy.crm114.installation import Installation
    from crmpy.settings import Settings

    Judge: TypeAlias = "CssJudge | FilterJudge"


def open_judge(installation: Installation, flags: tuple[str, str] = ("", "")) -> Judge:
    """`flags` are those by which the script lets other files stand for nonspam.css and spam.css."""
    prefix = installation.prefix
    chosen = [installation.flags.get(flag) for flag in flags]
    if not any(chosen) and _has_moved_on(installation):
        return FilterJudge(prefix or os.curdir)
    settings = installation.config.settings(prefix)
    settings.recipe = settings.recipe.but(buckets=installation.line.buckets)
    paths = [prefix + (chosen[0] or "nonspam.css"), prefix + (chosen[1] or "spam.css")]
    return CssJudge(settings, paths, prefix)


def _has_moved_on(installation: Installation) -> bool:
    """Whether a crmpy.toml names another model than mailfilter.cf does."""
    prefix = installation.prefix
    if not os.path.exists(prefix + "crmpy.toml"):
        return False
    from crmpy.settings.load import named_recipe

    named = named_recipe(prefix or os.curdir)
    if named.get("classifier") == "fused":
        return True
    theirs = vars(installation.config.recipe())
    return any(value != theirs[key] for key, value in named.items() if key != "buckets")


class CssJudge:
    """The files of good mail and of spam at `paths`, used exactly as CRM114 uses them."""

    def __init__(self, settings: Settings, paths: list[str], prefix: str) -> None:
        self.engine = Engine(settings.recipe)
        self.paths = paths
        self.settings = settings
        self._prefix = prefix
        self._thick = settings.thick_threshold or 0.0

    def training_text(self, message: bytes) -> bytes:
        return trainer_text(message, self.settings)

    def reaver_verdict(self, message: bytes) -> Verdict:
        settings, pr = self.settings, None
        if settings.priority_list:
            from crmpy.mail.priority import priority_pr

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


class FilterJudge:
    """The same jobs on a crmpy database, which has thresholds and a way of training of its own."""

    def __init__(self, directory: str) -> None:
        from crmpy.filter import Filter

        self._filter = Filter.open(directory)

    def training_text(self, message: bytes) -> bytes:
        return b""

    def reaver_verdict(self, message: bytes) -> Verdict:
        return self._filter.classify(message)

    def filter_verdict(self, message: bytes) -> tuple[Verdict, bytes]:
        return self._filter.classify(message), b""

    def trainer_pr(self, message: bytes) -> float:
        return self._filter.classify(message).pr

    def learn_if_thin(self, message: bytes, spam: bool, force: bool, refute: bool) -> bool:
        with self._filter:
            return self._filter.forget(message) if refute else self._filter.train(message, spam)

    def learn_into(self, name: str, message: bytes, refute: bool) -> None:
        if name not in ("spam", "nonspam"):
            raise InputError(f"cannot learn into {name}: this model has only spam and nonspam")
        self.learn_if_thin(message, name == "spam", True, refute)

    def train_all(self, examples: Iterable[tuple[bytes, bool]]) -> Mapping[str, int]:
        from crmpy.database.lesson import Lesson

        with self._filter:
            return self._filter.submit(Lesson(*each) for each in examples if each[0].strip())
