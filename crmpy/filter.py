"""Filter: the one door that every command and gateway uses.

A delivery imports this module and only reads. So whatever writes, or needs sqlite3, is imported
where it is used.
"""

from __future__ import annotations

from crmpy.database import configuration
from crmpy.database.location import has_ledger, locate, user_directory, user_name, users
from crmpy.database.read.reader import Readers
from crmpy.errors import InputError
from crmpy.settings import Recipe, Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections import Counter
    from collections.abc import Callable, Iterable
    from typing import Any, Self, TypeVar

    from _typeshed import StrPath

    from crmpy.database.lesson import Lesson
    from crmpy.database.read.snapshot import Snapshot
    from crmpy.training import Training
    from crmpy.verdict import Evidence, Verdict

    Answer = TypeVar("Answer")

# Enough to keep the processor's caches warm. A commit that spoils a group waits for its repeat.
_JUDGED_AT_ONCE = 64


def _as_bytes(message: bytes) -> bytes:
    if isinstance(message, str):
        raise TypeError("a message is bytes, as read from a file opened with 'rb', not str")
    return message if type(message) is bytes else bytes(memoryview(message))


def _lesson(message: bytes, spam: bool | None) -> Lesson:
    from crmpy.database.lesson import Lesson

    message = _as_bytes(message)
    if not message or message.isspace():
        raise InputError("the message is empty")
    return Lesson(message, spam)


def _changed(outcomes: Counter[str]) -> bool:
    from crmpy.database.write.teaching import NO_CHANGE

    return bool(outcomes.keys() - NO_CHANGE)


class Filter:
    """A spam filter on one database. Threads may share it, and it follows others' training.

    Opening touches nothing. The first training creates a database if there is none; until
    then, classifying raises DatabaseError. With a user, it reads and trains that user's layer.
    """

    def __init__(self, db: StrPath | None = None, user: str | None = None) -> None:
        self.directory = locate(db)
        self._name = None if user is None else user_name(user)
        # These three are shared with what `for_user` gives.
        self._aliases = configuration.CurrentAliases(self.directory)
        self._readers = Readers(self.directory)
        self._trainings: list[Training] = []

    @classmethod
    def open(cls, db: StrPath | None = None, user: str | None = None) -> Self:
        """The database in `db`, else in $CRMPY_DB, else in $XDG_DATA_HOME/crmpy."""
        return cls(db, user)

    @classmethod
    def create(cls, db: StrPath | None = None, recipe: Recipe | None = None) -> Self:
        """A new database. One that exists already is an error."""
        from crmpy.database.write.creation import create

        create(locate(db), recipe or Recipe())
        return cls(db)

    def for_user(self, user: str) -> Self:
        """The same database under one user's own training. It shares what this one has open."""
        theirs = object.__new__(type(self))
        vars(theirs).update(vars(self), _name=user_name(user))
        return theirs

    @property
    def user(self) -> str | None:
        """Whose layer this is. For an alias, that is the user whom it stands for."""
        return self._name and self._aliases.resolve(self._name)

    # Judging

    def _consult(self, ask: Callable[[Snapshot], Answer], upgrade: bool = False) -> Answer:
        return self._readers.consult(self.user, ask, upgrade)

    def classify(self, message: bytes) -> Verdict:
        message = _as_bytes(message)
        return self._consult(lambda snapshot: snapshot.classify(message), upgrade=True)

    def classify_many(self, messages: Iterable[bytes]) -> list[Verdict]:
        """The verdicts in order, somewhat faster than one by one."""
        waiting = list(map(_as_bytes, messages))
        verdicts: list[Verdict] = []

        def judge_next(snapshot: Snapshot) -> list[Verdict]:
            group = waiting[len(verdicts) : len(verdicts) + _JUDGED_AT_ONCE]
            return list(map(snapshot.classify, group))

        while len(verdicts) < len(waiting):
            verdicts += self._consult(judge_next, upgrade=True)
        return verdicts

    def explain(self, message: bytes) -> list[Evidence]:
        """The words and properties behind the score, heaviest first."""
        message = _as_bytes(message)
        return self._consult(lambda snapshot: snapshot.explain(message), upgrade=True)

    # Training

    @property
    def _training(self) -> Training:
        if not self._trainings:
            from crmpy.training import Training

            self._trainings.append(Training(self.directory))
        return self._trainings[0]

    def train(self, message: bytes, spam: bool, by: str | None = None) -> bool:
        """Learn or relabel a message, durably. False if it had this label already."""
        return _changed(self.submit([_lesson(message, bool(spam))], by=by))

    def forget(self, message: bytes, everywhere: bool = False) -> bool:
        """Take away a message's effect and its stored content. False if it was never trained.

        `everywhere` does so in the shared database and in every user's layer.
        """
        lessons = [_lesson(message, None)]
        return _changed(self.forget_everywhere(lessons) if everywhere else self.submit(lessons))

    def submit(
        self,
        lessons: Iterable[Lesson],
        relabel: bool = True,
        by: str | None = None,
        erase_history: bool = True,
        cores: int = 1,
    ) -> Counter[str]:
        """Train and forget in bulk, far faster than one by one. Counts what came of the lessons.

        Without `relabel`, a message that has a label keeps it. `by` names who is teaching a model
        that several people train, so that their mail cannot push the others' out of the ledger.
        Without `erase_history`, forgetting leaves the message in the history of verdicts.
        With more `cores`, it forks helpers; the model comes out the same.
        """
        return self._training.submit(self.user, lessons, relabel, by, erase_history, cores)

    def forget_everywhere(self, lessons: Iterable[Lesson]) -> Counter[str]:
        """Forget these messages in every layer. Each counts once, however many held it."""
        return self._training.forget_everywhere(lessons)

    def remember_contacts(self, digests: Iterable[int]) -> int:
        """Note whom the user wrote to, from `sent_digests`. Gives how many were new."""
        return self._training.remember_contacts(self.user, digests)

    def upgrade(self) -> bool:
        """Upgrade the database and every layer now, not at first use. False if some must wait."""
        return self._training.upgrade()

    # What was trained

    def label_of(self, identity: bytes) -> bool | None:
        """Whether a Lesson's identity was trained here as spam, or None if it was not trained."""
        return self.labels_of([identity]).get(identity)

    def labels_of(self, identities: Iterable[bytes]) -> dict[bytes, bool]:
        """The labels of those that were trained."""
        from crmpy.database.ledger.ledger import labels_in

        return labels_in(user_directory(self.directory, self.user), identities)

    def trained_text(self, identity: bytes) -> bytes | None:
        """A message that was trained here, abridged if large, while the ledger still keeps it."""
        from crmpy.database.ledger.ledger import ledger_in

        with ledger_in(user_directory(self.directory, self.user)) as ledger:
            entry = ledger.messages.find(identity) if ledger else None
        return entry.message if entry else None

    def holders(self, identities: Iterable[bytes]) -> dict[str | None, set[bytes]]:
        """Which of these each user has trained, and under None, the shared database."""
        return self._training.holders(identities)

    # Users and settings

    def users(self) -> list[str]:
        """Everyone who has a layer."""
        return users(self.directory)

    def remove_user(self, name: str) -> bool:
        """Erase a user's layer, reports and history. False if there was nothing to erase."""
        # A layer may be older than the setting that made its name an alias.
        if not has_ledger(user_directory(self.directory, name := user_name(name))):
            name = self._aliases.resolve(name)
        return self._training.remove_user(name)

    def add_rule(self, kind: str, rule: str) -> bool:
        """Add to crmpy.toml's "allow" or "deny" list. False if it was there."""
        return self._edit_rule(kind, rule, True)

    def remove_rule(self, kind: str, rule: str) -> bool:
        return self._edit_rule(kind, rule, False)

    def _edit_rule(self, kind: str, rule: str, present: bool) -> bool:
        from crmpy.database.editing import edit_rule

        edited = edit_rule(self.directory, kind, rule, present)
        self._readers.close()  # So that it holds for the very next message.
        return edited

    @property
    def settings(self) -> Settings:
        """Those in force; before the first training, those that it will use."""
        if not has_ledger(self.directory):
            return configuration.load_settings(self.directory)
        return self._readers.consult(None, lambda snapshot: snapshot.settings, False)

    @property
    def good_threshold(self) -> float:
        return self._consult(lambda snapshot: snapshot.model.good_threshold)

    @property
    def spam_threshold(self) -> float:
        return self._consult(lambda snapshot: snapshot.model.spam_threshold)

    def totals(self) -> tuple[int, int, str]:
        """The spam and the ham trained, the user's and shared together, and why if too few."""
        return self._consult(lambda it: (it.spam, it.ham, it.too_young))

    def status(self, history: bool = True) -> dict[str, Any]:
        """Whether it is working, as plain data: what `crmpy status --json` prints."""
        from crmpy.database.read.status import describe
        from crmpy.history.statistics import summary

        report = self._consult(lambda snapshot: describe(snapshot, bool(self.user)))
        report = {"database": self.directory, "user": self.user, **report}
        report["history"] = summary(self.directory, self.user) if history else None
        if (settings := self.settings).tables.get("fleet"):
            from crmpy import fleet

            report["fleet"] = fleet.lag(self.directory, settings)
        return report

    def flush(self) -> None:
        """For a trainer that stays open: spare new readers from verifying what it wrote."""
        for training in self._trainings:
            training.flush()

    def close(self) -> None:
        for training in self._trainings:
            training.close()
        self._readers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
