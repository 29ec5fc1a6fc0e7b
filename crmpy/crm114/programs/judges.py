"""What the scripts score and train with: CRM114's own files, or a model that replaced them."""

from __future__ import annotations

import os

from crmpy.errors import InputError
from crmpy.verdict import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import TypeAlias

    from crmpy.crm114.programs.css_judge import CssJudge
    from crmpy.crm114.programs.installation import Installation

    Judge: TypeAlias = "CssJudge | FilterJudge"


def open_judge(installation: Installation, flags: tuple[str, str] = ("", "")) -> Judge:
    """`flags` are those by which the script lets other files stand for nonspam.css and spam.css."""
    prefix = installation.prefix
    chosen = [installation.flags.get(flag) for flag in flags]
    if not any(chosen) and _has_moved_on(installation):
        return FilterJudge(prefix or os.curdir)
    from crmpy.crm114.programs.css_judge import CssJudge

    settings = installation.config.settings(prefix)
    settings.recipe = settings.recipe.replace(buckets=installation.line.buckets)
    paths = [prefix + (chosen[0] or "nonspam.css"), prefix + (chosen[1] or "spam.css")]
    return CssJudge(settings, paths, prefix)


def _has_moved_on(installation: Installation) -> bool:
    """Whether a crmpy.toml names another model than mailfilter.cf does."""
    prefix = installation.prefix
    if not os.path.exists(prefix + "crmpy.toml"):
        return False
    from crmpy.database.configuration import may_be_crm114s, named_recipe

    named = named_recipe(prefix or os.curdir)
    if not may_be_crm114s(named):
        return True
    theirs = vars(installation.config.recipe())
    return any(value != theirs[key] for key, value in named.items() if key != "buckets")


class FilterJudge:
    """CssJudge's jobs on a crmpy database, which has its own thresholds and training."""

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
            lessons = (Lesson(*each, verbatim=True) for each in examples if each[0].strip())
            return self._filter.submit(lessons)
