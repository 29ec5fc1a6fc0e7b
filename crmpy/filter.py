"""Filter: the Python API, which every command and gateway uses too.

A program that judges one message, such as mailreaver on a crmpy model, would feel the imports of
whatever writes. So those are made where they are used.
"""

from __future__ import annotations

from crmpy import engines
from crmpy.arguments import as_bytes, as_flag
from crmpy.classifier import Classifier
from crmpy.database.location import locate, user_directory, user_name, users
from crmpy.errors import DatabaseError, InputError
from crmpy.settings import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections import Counter
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, Self

    from _typeshed import StrPath

    from crmpy.arguments import Mail
    from crmpy.database.lesson import Lesson
    from crmpy.mail.rule_lists import RuleChange
    from crmpy.training import Outcomes, Training


def _lesson(message: Mail, spam: bool | None) -> Lesson:
    from crmpy.database.lesson import Lesson

    message = as_bytes(message)
    if not message or message.isspace():
        raise InputError("the message is empty")
    return Lesson(message, spam)


def _checked(lessons: Iterable[Lesson]) -> Iterator[Lesson]:
    from crmpy.database.lesson import Lesson

    for lesson in lessons:
        if not isinstance(lesson, Lesson):
            raise TypeError(f"give each as Lesson(message, spam), not {type(lesson).__name__}")
        yield lesson


def _changed(outcomes: Counter[str]) -> bool:
    from crmpy.database.write.plan import NO_CHANGE

    return bool(outcomes.keys() - NO_CHANGE)


class Filter(Classifier):
    """A spam filter on one database. Threads may share it, and it follows others' training.

    Opening touches nothing. The first training creates a database if there is none; until
    then, classifying raises DatabaseError. With a user, it reads and trains that user's layer.
    """

    def __init__(
        self,
        db: StrPath | None = None,
        user: str | None = None,
        *,
        create: bool = True,
        read_only: bool = False,
    ) -> None:
        super().__init__(db, user, read_only)
        self._may_create = as_flag(create, "create")
        self._teacher: str | None = None
        # At most one, made at first use, and shared with every `_copy`.
        self._trainings: list[Training] = []
        if not create:
            self._require_database()

    @classmethod
    def open(
        cls,
        db: StrPath | None = None,
        user: str | None = None,
        *,
        create: bool = True,
        read_only: bool = False,
    ) -> Self:
        """The database in `db`, else in $CRMPY_DB, else in $XDG_DATA_HOME/crmpy.

        With `create=False`, a missing database is an error, now and at every training. With
        `read_only`, nothing is written: an upgrade or a recovery is made in memory.
        """
        return cls(db, user, create=create, read_only=read_only)

    @classmethod
    def create(cls, db: StrPath | None = None, recipe: Recipe | None = None) -> Self:
        """A new database. One that exists already is an error."""
        from crmpy.database.write.creation import create

        if not isinstance(recipe, Recipe | None):
            raise TypeError(f"recipe must be a Recipe, as in Recipe('osb'), not {recipe!r:.80}")
        create(locate(db), recipe or Recipe())
        return cls(db)

    def _require_database(self) -> None:
        self._readers.consult(None, lambda snapshot: None, None)

    def _require_writable(self) -> None:
        if self._read_only:
            raise DatabaseError(f"{self.directory}: it was opened read-only")
        if not self._may_create:
            self._require_database()

    def taught_by(self, name: str | None, *, own_layer: bool) -> Self:
        """Where this person's training goes. It never creates a database.

        That is their layer, with `own_layer`, if they can have one. Otherwise it is the shared
        model, with them named as the teacher.
        """
        shared = self._copy(_name=None, _teacher=None, _may_create=False)
        try:
            theirs = shared.for_user(name) if name else shared
        except InputError:  # It cannot name a layer, but its mail is still mail.
            return shared
        if own_layer and engines.has_layers(self.settings.recipe):
            return theirs
        return shared._copy(_teacher=theirs.user)

    # Training

    @property
    def _training(self) -> Training:
        self._require_writable()
        if not self._trainings:
            from crmpy.training import Training

            self._trainings.append(Training(self.directory))
        return self._trainings[0]

    def train(self, message: Mail, spam: bool, by: str | None = None) -> bool:
        """Learn or relabel a message, durably. False if it had this label already."""
        return _changed(self.submit([_lesson(message, as_flag(spam, "spam"))], by=by))

    def forget(self, message: Mail, everywhere: bool = False) -> bool:
        """Take away a message's effect and its stored content. False if it was never trained.

        `everywhere` does so in the shared database and in every user's layer.
        """
        lessons, everywhere = [_lesson(message, None)], as_flag(everywhere, "everywhere")
        return _changed(self.forget_everywhere(lessons) if everywhere else self.submit(lessons))

    def submit(
        self,
        lessons: Iterable[Lesson],
        relabel: bool = True,
        by: str | None = None,
        erase_history: bool = True,
        cores: int = 1,
        on_skip: Callable[[str, str], None] | None = None,
    ) -> Outcomes:
        """Train and forget in bulk, far faster than one by one. Counts what came of the lessons.

        Without `relabel`, a message that has a label keeps it. `by` names who is teaching a model
        that several people train, so that their mail cannot push the others' out of the ledger.
        Without `erase_history`, forgetting leaves the message in the history of verdicts.
        With more `cores`, it forks helpers; the model comes out the same.
        With `on_skip`, a message that hangs or crashes the classifier is left out, and
        on_skip(lesson.source, why) is called. That forks too.
        """
        lessons, by = _checked(lessons), by or self._teacher
        return self._training.submit(self.user, lessons, relabel, by, erase_history, cores, on_skip)

    def forget_everywhere(self, lessons: Iterable[Lesson]) -> Outcomes:
        """Forget these messages in every layer. Each counts once, however many held it."""
        return self._training.forget_everywhere(_checked(lessons))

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
        from crmpy.training import Training

        return Training(self.directory).holders(identities)

    # Users, rules and status

    def users(self) -> list[str]:
        """Everyone who has a layer."""
        return users(self.directory)

    def remove_user(self, name: str) -> bool:
        """Erase the layer, rules, reports and history under this very name, never its alias's.

        The user's links stop working. False if there was nothing to erase.
        """
        from crmpy.user_links import UserLinks

        self._require_writable()
        had_links = UserLinks(self.directory).revoke(name := user_name(name))
        return self._training.remove_user(name) or had_links

    def rules(self) -> dict[str, list[str]]:
        """The "allow" and "deny" lists: the site's, or with a user, that user's own."""
        from crmpy.database import editing

        return editing.read_rules(self.directory, self.user)

    def add_rule(self, kind: str, rule: str) -> RuleChange:
        """Put a rule, in its normal form, in one of those lists, and take it out of the other."""
        from crmpy.database import editing

        self._require_writable()
        change = editing.add_rule(self.directory, self.user, kind, rule)
        self._readers.close()  # So that it holds for the very next message.
        return change

    def remove_rule(self, kind: str, rule: str) -> bool:
        """False if it was not there."""
        from crmpy.database import editing

        self._require_writable()
        removed = editing.remove_rule(self.directory, self.user, kind, rule)
        self._readers.close()
        return removed

    def status(self, history: bool = True, fleet: bool = True) -> dict[str, Any]:
        """Whether it is working, as plain data: what `crmpy status --json` prints of it.

        Without `history` or `fleet`, it leaves out those parts, which take the longest.
        """
        from crmpy.database.read.status import describe
        from crmpy.history.statistics import summary

        report = self._consult(lambda snapshot: describe(snapshot, bool(self.user)))
        report = {"database": self.directory, "user": self.user, **report}
        report["history"] = summary(self.directory, self.user) if history else None
        if fleet and (settings := self.settings).tables.get("fleet"):
            from crmpy.fleet import lag  # It needs an extra.

            report["fleet"] = lag(self.directory, settings)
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
