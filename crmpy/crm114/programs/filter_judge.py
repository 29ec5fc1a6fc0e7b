"""Scoring and training for the mail scripts, once a crmpy model has replaced CRM114's files."""

from __future__ import annotations

from crmpy.errors import InputError
from crmpy.filter import Filter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from crmpy.verdict import Verdict


class FilterJudge:
    """CssJudge's jobs on a crmpy database, which has its own thresholds and training."""

    def __init__(self, directory: str) -> None:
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
        from crmpy.database.lesson import Lesson  # A delivery needs none.

        with self._filter:
            lessons = (Lesson(*each, verbatim=True) for each in examples if each[0].strip())
            return self._filter.submit(lessons)
