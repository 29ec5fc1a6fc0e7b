"""The half of `Filter` that only reads. It is all that a delivery needs to import."""

from __future__ import annotations

from crmpy.arguments import as_bytes, as_flag
from crmpy.database import configuration
from crmpy.database.location import has_ledger, locate, user_name
from crmpy.database.read.reader import Readers
from crmpy.database.user_rules import NO_RULES, RuleLists, read_user_rules
from crmpy.verdict import unscored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Self, TypeVar

    from _typeshed import StrPath

    from crmpy.arguments import Mail
    from crmpy.database.read.snapshot import Snapshot
    from crmpy.settings import Settings
    from crmpy.verdict import Evidence, Verdict

    Answer = TypeVar("Answer")

# Enough to keep the processor's caches warm. A commit that spoils a group waits for its repeat.
_JUDGED_AT_ONCE = 64


def _try_to_upgrade(root: str, user: str | None) -> bool:
    from crmpy.database.write.trainer import try_to_upgrade  # It brings sqlite3.

    return try_to_upgrade(root, user)


class Classifier:
    """Verdicts from one database, or from one user's layer and rules over it."""

    def __init__(self, db: StrPath | None, user: str | None, read_only: bool = False) -> None:
        self.directory = locate(db)
        self._name = None if user is None else user_name(user)
        self._follows_aliases = True
        self._uses_own_rules = True
        self._read_only = as_flag(read_only, "read_only")
        # These two are shared with every `_copy`.
        self._aliases = configuration.CurrentAliases(self.directory)
        self._readers = Readers(self.directory, self._read_only)

    def _copy(self, **changes: object) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy

    def for_user(self, user: str, *, exact: bool = False) -> Self:
        """The same database under one user's own training. It shares what this one has open.

        With `exact`, an alias stands for itself, as it did before it was made an alias.
        """
        return self._copy(_name=user_name(user), _follows_aliases=not exact)

    def without_own_rules(self) -> Self:
        """This user's filter, less their own allow and deny lists."""
        return self._copy(_uses_own_rules=False)

    @property
    def user(self) -> str | None:
        """Whose layer this is. For an alias, that is the user whom it stands for."""
        if self._name and self._follows_aliases:
            return self._aliases.resolve(self._name)
        return self._name

    def _consult(self, ask: Callable[[Snapshot], Answer], upgrade: bool = False) -> Answer:
        return self._readers.consult(self.user, ask, _try_to_upgrade if upgrade else None)

    def _own_rules(self) -> RuleLists:
        user = self._uses_own_rules and self.user
        return read_user_rules(self.directory, user) if user else NO_RULES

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
