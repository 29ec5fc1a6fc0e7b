"""Filter: the one door that every command and gateway uses."""

from __future__ import annotations

from _thread import allocate_lock

from crmpy.database import configuration
from crmpy.database.location import has_ledger, locate, user_directory, user_name
from crmpy.database.reader import OpenModel, Reader
from crmpy.errors import InputError
from crmpy.settings import Recipe, Settings
from crmpy.verdict import GOOD, SPAM, UNSURE, Evidence, Verdict, label_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections import Counter
    from collections.abc import Callable, Iterable
    from typing import Any, Self, TypeVar

    from _typeshed import StrPath

    from crmpy.database.lesson import Lesson
    from crmpy.database.trainer import Trainer

    Answer = TypeVar("Answer")

_JUDGED_AT_ONCE = 64


def _judge(opened: OpenModel, message: bytes) -> Verdict:
    settings, model = opened.settings, opened.model
    if settings.allow or settings.deny:
        from crmpy.mail.rules import ruling

        if verdict := ruling(message, settings.allow, settings.deny):
            return verdict
    if settings.priority_list:
        from crmpy.crm114.config.priority import priority_pr

        if (listed := priority_pr(message, settings.priority_list)) is not None:
            return Verdict(GOOD if listed > 0 else SPAM, listed, "on the priority list")
    pr = model.score(message)
    if opened.too_young:
        return Verdict(UNSURE, pr, opened.too_young)
    return Verdict(label_for(pr, model.good_threshold, model.spam_threshold), pr)


def _as_bytes(message: bytes) -> bytes:
    if isinstance(message, str):
        raise TypeError("a message is bytes, as read from a file opened with 'rb', not str")
    return message if type(message) is bytes else bytes(memoryview(message))


class Filter:
    """A spam filter on one database. Threads may share it, and it follows others' training.

    Opening touches nothing. The first training creates a database if there is none; until
    then, classifying raises DatabaseError.
    """

    def __init__(self, db: StrPath | None = None, user: str | None = None) -> None:
        self.directory = locate(db)
        self.user = None if user is None else user_name(user)
        # A thread takes one for each call, so that none waits for another's message.
        self._idle_readers: list[Reader] = []
        # The trainer last used, by user: keeping one bounds what a server holds open.
        self._trainers: dict[str | None, Trainer] = {}
        self._training = allocate_lock()

    @classmethod
    def open(cls, db: StrPath | None = None, user: str | None = None) -> Self:
        """The database in `db`, else in $CRMPY_DB, else in $XDG_DATA_HOME/crmpy."""
        return cls(db, user)

    @classmethod
    def create(cls, db: StrPath | None = None, recipe: Recipe | None = None) -> Self:
        """A new database. One that exists already is an error."""
        from crmpy.database.creation import create

        create(locate(db), recipe or Recipe())
        return cls(db)

    def for_user(self, user: str) -> Self:
        """The same database under one user's own training. It shares what this one has open."""
        theirs = object.__new__(type(self))
        vars(theirs).update(vars(self), user=user_name(user))
        return theirs

    def _consult(self, ask: Callable[[OpenModel], Answer]) -> Answer:
        try:
            reader = self._idle_readers.pop()
        except IndexError:
            reader = Reader(self.directory)
        try:
            return reader.consult(self.user, ask)
        finally:
            self._idle_readers.append(reader)

    def classify(self, message: bytes) -> Verdict:
        message = _as_bytes(message)
        return self._consult(lambda opened: _judge(opened, message))

    def classify_many(self, messages: Iterable[bytes]) -> list[Verdict]:
        """The verdicts in order, somewhat faster than one by one."""
        waiting = list(map(_as_bytes, messages))
        verdicts: list[Verdict] = []
        count = _JUDGED_AT_ONCE

        def judge_next(opened: OpenModel) -> list[Verdict]:
            # Asked again if a commit came between, and then fewer will fit before the next.
            nonlocal count
            group, count = waiting[len(verdicts) : len(verdicts) + count], count // 2 or 1
            return [_judge(opened, message) for message in group]

        while len(verdicts) < len(waiting):
            verdicts += self._consult(judge_next)
            count = _JUDGED_AT_ONCE
        return verdicts

    def explain(self, message: bytes) -> list[Evidence]:
        """The words and properties behind the score, heaviest first."""
        message = _as_bytes(message)
        return self._consult(lambda opened: opened.model.explain(message))

    def train(self, message: bytes, spam: bool) -> bool:
        """Learn or relabel a message, durably. False if it had this label already."""
        return self._teach(message, bool(spam))

    def forget(self, message: bytes) -> bool:
        """Take away a message's effect and its stored content. False if it was never trained."""
        return self._teach(message, None)

    def _teach(self, message: bytes, spam: bool | None) -> bool:
        from crmpy.database.lesson import KNOWN, UNKNOWN, Lesson

        message = _as_bytes(message)
        if not message or message.isspace():
            raise InputError("the message is empty")
        return bool(self.submit([Lesson(message, spam)]).keys() - {KNOWN, UNKNOWN})

    def submit(self, lessons: Iterable[Lesson]) -> Counter[str]:
        """Train and forget in bulk, far faster than one by one. Counts what came of the lessons."""
        from collections import Counter

        from crmpy.database.lesson import UNKNOWN
        from crmpy.database.trainer import in_batches

        outcomes: Counter[str] = Counter()
        for batch in in_batches(lessons):
            with self._training:
                if configuration.read_table(self.directory).get("fleet"):
                    from crmpy import fleet

                    settings = configuration.load_settings(self.directory)
                    outcomes += fleet.submit(self.directory, settings, self.user, batch)
                elif any(lesson.spam is not None for lesson in batch) or has_ledger(
                    user_directory(self.directory, self.user)
                ):
                    outcomes += self._trainer().apply(batch)
                else:
                    outcomes[UNKNOWN] += len(batch)
        return outcomes

    def _trainer(self) -> Trainer:
        from crmpy.database.trainer import Trainer

        if self.user not in self._trainers:
            self._close_trainer()
            self._trainers[self.user] = Trainer(self.directory, self.user)
        return self._trainers[self.user]

    def _close_trainer(self) -> None:
        while self._trainers:
            self._trainers.popitem()[1].close()

    @property
    def settings(self) -> Settings:
        """Those in force; before the first training, those that it will use."""
        if not has_ledger(self.directory):
            return configuration.load_settings(self.directory)
        return self._consult(lambda opened: (opened.below or opened).settings)

    @property
    def good_threshold(self) -> float:
        return self._consult(lambda opened: opened.model.good_threshold)

    @property
    def spam_threshold(self) -> float:
        return self._consult(lambda opened: opened.model.spam_threshold)

    def totals(self) -> tuple[int, int, str]:
        """The spam and the ham trained, the user's and shared together, and why if too few."""
        return self._consult(lambda it: (it.spam, it.ham, it.too_young))

    def status(self) -> dict[str, Any]:
        """Whether it is working, as plain data: what `crmpy status --json` prints."""
        from crmpy.database.status import describe

        report = self._consult(lambda opened: describe(opened, bool(self.user)))
        report = {"database": self.directory, "user": self.user, **report}
        if (settings := self.settings).tables.get("fleet"):
            from crmpy import fleet

            report["fleet"] = fleet.lag(self.directory, settings)
        return report

    def close(self) -> None:
        with self._training:
            self._close_trainer()
        self._idle_readers.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
