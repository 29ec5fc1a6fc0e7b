"""Filter: the one door that every command and gateway uses.

A delivery imports this module and only reads. So whatever writes, or needs sqlite3, is imported
where it is used.
"""

from __future__ import annotations

import os

from crmpy import engines
from crmpy.arguments import as_bytes, as_flag
from crmpy.database import configuration
from crmpy.database.location import has_ledger, locate, user_directory, user_name, users
from crmpy.database.read.reader import Readers
from crmpy.database.user_rules import NO_RULES, RuleLists, read_user_rules
from crmpy.errors import DatabaseError, InputError
from crmpy.settings import Recipe, Settings
from crmpy.verdict import unscored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections import Counter
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, Self, TypeVar

    from _typeshed import StrPath

    from crmpy.arguments import Mail
    from crmpy.database.lesson import Lesson
    from crmpy.database.read.snapshot import Snapshot
    from crmpy.mail.rule_lists import RuleChange
    from crmpy.training import Training
    from crmpy.verdict import Evidence, Verdict

    Answer = TypeVar("Answer")

# Enough to keep the processor's caches warm. A commit that spoils a group waits for its repeat.
_JUDGED_AT_ONCE = 64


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


def _try_to_upgrade(root: str, user: str | None) -> bool:
    from crmpy.database.write.trainer import try_to_upgrade

    return try_to_upgrade(root, user)


class Filter:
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
        self.directory = locate(db)
        self._name = None if user is None else user_name(user)
        self._follows_aliases = True
        self._uses_own_rules = True
        self._teacher: str | None = None
        self._may_create = as_flag(create, "create")
        self._read_only = as_flag(read_only, "read_only")
        # These three are shared with what `for_user` and `taught_by` give.
        self._aliases = configuration.CurrentAliases(self.directory)
        self._readers = Readers(self.directory, self._read_only)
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

    def _copy(self, **changes: object) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy

    def for_user(self, user: str, *, exact: bool = False) -> Self:
        """The same database under one user's own training. It shares what this one has open.

        With `exact`, an alias stands for itself, as it did before it was made an alias.
        """
        return self._copy(_name=user_name(user), _follows_aliases=not exact, _teacher=None)

    def without_own_rules(self) -> Self:
        """This user's filter, less their own allow and deny lists."""
        return self._copy(_uses_own_rules=False)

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

    @property
    def user(self) -> str | None:
        """Whose layer this is. For an alias, that is the user whom it stands for."""
        if self._name and self._follows_aliases:
            return self._aliases.resolve(self._name)
        return self._name

    # Judging

    def _consult(self, ask: Callable[[Snapshot], Answer], upgrade: bool = False) -> Answer:
        return self._readers.consult(self.user, ask, _try_to_upgrade if upgrade else None)

    def _own_rules(self) -> RuleLists:
        user = self._uses_own_rules and self.user
        return read_user_rules(self.directory, user) if user else NO_RULES

    def has_own_verdicts(self) -> bool:
        """Whether this user has a layer or rules, without which they get the shared verdicts."""
        return bool(user := self.user) and os.path.isdir(user_directory(self.directory, user))

    def prepare(self) -> None:
        """Open the model now, and upgrade it if need be, so that the next verdict is quick."""
        self._consult(lambda snapshot: None, upgrade=True)

    def classify(self, message: Mail) -> Verdict:
        raw, own = as_bytes(message), self._own_rules()
        return self._consult(lambda snapshot: snapshot.policy.classify(raw, own), upgrade=True)

    def classify_many(self, messages: Iterable[Mail]) -> list[Verdict]:
        """The verdicts in order, somewhat faster than one by one."""
        if isinstance(messages, bytes | bytearray | str) or hasattr(messages, "as_bytes"):
            raise TypeError("classify_many takes a list of messages; for one, use classify")
        waiting, own = list(map(as_bytes, messages)), self._own_rules()
        verdicts: list[Verdict] = []

        def judge_next(snapshot: Snapshot) -> list[Verdict]:
            group = waiting[len(verdicts) : len(verdicts) + _JUDGED_AT_ONCE]
            return [snapshot.policy.classify(message, own) for message in group]

        while len(verdicts) < len(waiting):
            verdicts += self._consult(judge_next, upgrade=True)
        return verdicts

    def classify_unscored(self, message: Mail, why: str = "") -> Verdict:
        """For a message that broke the classifier: its rule's verdict, or else unsure."""
        raw, own = as_bytes(message), self._own_rules()
        return self._consult(lambda snapshot: snapshot.policy.classify(raw, own, unscored(why)))

    def explain(self, message: Mail) -> list[Evidence]:
        """The words and properties behind the score, heaviest first."""
        raw = as_bytes(message)
        return self._consult(lambda snapshot: snapshot.policy.explain(raw), upgrade=True)

    def trusts_sender(self, message: Mail) -> bool:
        """Whether the sender is a correspondent, or has a record of good mail."""
        raw = as_bytes(message)
        return self._consult(lambda snapshot: snapshot.model.trusts_sender(raw), upgrade=True)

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
    ) -> Counter[str]:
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
        from crmpy.training import Training

        return Training(self.directory).holders(identities)

    # Users and settings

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

    @property
    def settings(self) -> Settings:
        """Those in force; before the first training, those that it will use."""
        if not has_ledger(self.directory):
            return configuration.load_settings(self.directory)
        return self._readers.consult(None, lambda snapshot: snapshot.settings, None)

    @property
    def good_threshold(self) -> float:
        return self._consult(lambda snapshot: snapshot.model.good_threshold)

    @property
    def spam_threshold(self) -> float:
        return self._consult(lambda snapshot: snapshot.model.spam_threshold)

    def totals(self) -> tuple[int, int, str]:
        """The spam and the ham trained, the user's and shared together, and why if too few."""
        return self._consult(lambda it: (it.spam, it.ham, it.too_young))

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
