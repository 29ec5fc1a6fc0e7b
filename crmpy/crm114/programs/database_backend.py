"""Scoring and training for the mail scripts, once a crmpy model has replaced CRM114's files."""

from __future__ import annotations

from crmpy.errors import InputError
from crmpy.filter import Filter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from crmpy.crm114.programs.trainer_examples import Example
    from crmpy.mail.stores.skips import OnSkip
    from crmpy.verdict import Verdict


class DatabaseBackend:
    """CssBackend's jobs on a crmpy database, which has its own thresholds and training."""

    def __init__(self, directory: str) -> None:
        self._filter = Filter.open(directory)
        self._filter.prepare()  # An upgrade must not run under a message's time limit.

    def training_text(self, message: bytes) -> bytes:
        return b""

    def reaver_verdict(self, message: bytes) -> Verdict:
        return self._filter.classify(message)

    def filter_verdict(self, message: bytes) -> tuple[Verdict, bytes]:
        return self._filter.classify(message), b""

    def trainer_pr(self, message: bytes) -> float:
        return self._filter.classify(message).pr

    def learn_if_needed(self, message: bytes, spam: bool, force: bool, refute: bool) -> bool:
        from crmpy.database.lesson import Lesson  # A delivery needs none of these.
        from crmpy.database.write.guard import refuse
        from crmpy.database.write.plan import NO_CHANGE

        with self._filter:
            outcomes = self._filter.submit(
                [Lesson(message, None if refute else spam)], on_skip=refuse
            )
        return bool(outcomes.keys() - NO_CHANGE)

    def learn_into(self, name: str, message: bytes, refute: bool) -> None:
        if name not in ("spam", "nonspam"):
            raise InputError(f"cannot learn into {name}: this model has only spam and nonspam")
        self.learn_if_needed(message, name == "spam", True, refute)

    def train_all(self, examples: Iterable[Example], on_skip: OnSkip | None) -> Mapping[str, int]:
        """With no `on_skip`, a message that breaks the classifier is an error."""
        from crmpy.database.lesson import Lesson
        from crmpy.database.write.guard import refuse

        lessons = (
            Lesson(message, example.spam, verbatim=True, source=example.path)
            for example in examples
            if (message := example.read()).strip()
        )
        with self._filter:
            return self._filter.submit(lessons, on_skip=on_skip or refuse)
