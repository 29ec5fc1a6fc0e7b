"""What the scripts score and train with: CRM114's own files, or a model that replaced them.

Most runs judge one message on the files. What writes, and the other model, are imported at need.
"""

from __future__ import annotations

import os

from crmpy.crm114.programs.css_reading import read_stores
from crmpy.crm114.programs.guard import time_limit
from crmpy.engines.classic.classifier import TextClassifier
from crmpy.mailfilter.script_text import reaver_text, trainer_text
from crmpy.verdict import GOOD, SPAM, UNSURE, Verdict, label_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from crmpy.crm114.programs.database_backend import DatabaseBackend
    from crmpy.crm114.programs.installation import Installation
    from crmpy.engines.classic.scores import Scores
    from crmpy.settings import Settings

    Backend: TypeAlias = "CssBackend | DatabaseBackend"


def open_backend(installation: Installation, flags: tuple[str, str] = ("", "")) -> Backend:
    """`flags` are those by which the script lets other files stand for nonspam.css and spam.css."""
    prefix = installation.prefix
    chosen = [installation.flags.get(flag) for flag in flags]
    table = _crmpy_settings(prefix)
    if table and not any(chosen) and _names_another_model(installation):
        from crmpy.crm114.programs.database_backend import DatabaseBackend

        return DatabaseBackend(prefix or os.curdir)
    settings = installation.config.settings(prefix)
    settings.recipe = settings.recipe.replace(buckets=installation.line.buckets)
    settings.allow, settings.deny = (tuple(table.get(key, ())) for key in ("allow", "deny"))
    paths = [prefix + (chosen[0] or "nonspam.css"), prefix + (chosen[1] or "spam.css")]
    return CssBackend(settings, paths, prefix)


def _crmpy_settings(prefix: str) -> dict[str, Any]:
    if not os.path.exists(prefix + "crmpy.toml"):
        return {}
    from crmpy.database.configuration import read_table

    return read_table(prefix or os.curdir)


def _names_another_model(installation: Installation) -> bool:
    """Whether a crmpy.toml names another model than mailfilter.cf does."""
    from crmpy.database.configuration import may_be_crm114s, named_recipe

    named = named_recipe(installation.prefix or os.curdir)
    if not may_be_crm114s(named):
        return True
    theirs = vars(installation.config.recipe())
    return any(value != theirs[key] for key, value in named.items() if key != "buckets")


class CssBackend:
    """It does exactly as the mail scripts do. `paths` are the files of good mail and of spam."""

    def __init__(self, settings: Settings, paths: list[str], prefix: str) -> None:
        self.classifier = TextClassifier(settings.recipe)
        self.paths = paths
        self.settings = settings
        self._prefix = prefix
        self._thick = settings.thick_threshold or 0.0

    def training_text(self, message: bytes) -> bytes:
        return trainer_text(message, self.settings)

    def reaver_verdict(self, message: bytes) -> Verdict:
        settings = self.settings
        if verdict := self._by_senders(message):
            return verdict
        if settings.priority_list:
            from crmpy.mailfilter.priority import priority_pr

            if (listed := priority_pr(message, settings.priority_list)) is not None:
                return Verdict(label_for(listed, 0, 0), listed)
        pr = self._classify(reaver_text(message, settings)).class_pr(0)
        thresholds = settings.good_threshold or 0.0, settings.spam_threshold or 0.0
        return Verdict(label_for(pr, *thresholds), pr)

    def filter_verdict(self, message: bytes) -> tuple[Verdict, bytes]:
        """mailfilter's verdict, and the statistics text."""
        if verdict := self._by_senders(message):
            return verdict, b""
        scores = self._classify(self.training_text(message))
        pr = round(scores.pr(), 4)
        label = SPAM if pr <= -self._thick else UNSURE if pr < self._thick else GOOD
        return Verdict(label, pr), os.fsencode(scores.text())

    def trainer_pr(self, message: bytes) -> float:
        return round(self._classify(self.training_text(message)).class_pr(0), 2)

    def learn_if_needed(self, message: bytes, spam: bool, force: bool, refute: bool) -> bool:
        """mailfilter's training. Says whether it was needed; with `force` it is done anyway."""
        from crmpy.crm114.programs.css_writing import updating

        read_stores(self.classifier, self.paths)  # A missing file is a fault, not a fresh start.
        with updating(self.classifier, self.paths) as stores, time_limit(len(message)):
            text = self.training_text(message)
            needed = round(self.classifier.classify(text, stores).class_pr(spam), 2) < self._thick
            if needed or force:
                self.classifier.learn(text, stores[spam], refute)
        return needed

    def learn_into(self, name: str, message: bytes, refute: bool) -> None:
        from crmpy.crm114.programs.css_writing import updating

        path = f"{self._prefix}{name}.css"
        with updating(self.classifier, [path]) as stores, time_limit(len(message)):
            self.classifier.learn(self.training_text(message), stores[0], refute)

    def _by_senders(self, message: bytes) -> Verdict | None:
        """crmpy.toml's `allow` and `deny` hold for the scripts as for every other command."""
        if not self.settings.allow and not self.settings.deny:
            return None
        from crmpy.mail.rules import ruling

        return ruling(message, self.settings.allow, self.settings.deny)

    def _classify(self, text: bytes) -> Scores:
        return self.classifier.classify(text, read_stores(self.classifier, self.paths))
