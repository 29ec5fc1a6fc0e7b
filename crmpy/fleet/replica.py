"""This host's database, as something to apply the stream's entries to."""

import os
from collections import Counter
from collections.abc import Iterable

from crmpy import engines
from crmpy.database import state
from crmpy.database.configuration import load_settings
from crmpy.database.ledger import Ledger
from crmpy.database.lesson import KNOWN, UNKNOWN, Lesson
from crmpy.database.location import has_ledger, user_directory, users
from crmpy.database.trainer import Trainer
from crmpy.fleet.entries import Position
from crmpy.settings import Settings


def ledger_head(directory: str) -> state.Head | None:
    if not has_ledger(directory):
        return None
    with Ledger(directory) as ledger:
        return None if ledger.blank else ledger.head


def position_of(directory: str) -> Position | None:
    head = ledger_head(directory)
    return Position.parse(head.position) if head else None


class Replica:
    def __init__(self, root: str) -> None:
        self.root = root
        self._trainers: dict[str | None, Trainer] = {}

    def close(self) -> None:
        while self._trainers:
            self._trainers.popitem()[1].close()

    def _trainer(self, user: str | None) -> Trainer:
        if user not in self._trainers:
            for other in self._trainers.keys() - {None}:
                self._trainers.pop(other).close()
            self._trainers[user] = Trainer(self.root, user)
        return self._trainers[user]

    def settings(self) -> Settings:
        head = ledger_head(self.root)
        return load_settings(self.root, head.recipe if head else None)

    def own_head(self) -> state.Head | None:
        """The shared ledger's head if anything here is trained, CRM114's bare files included."""
        names = () if has_ledger(self.root) else engines.file_names(self.settings().recipe)
        if any(os.path.exists(os.path.join(self.root, name)) for name in names):
            self._trainer(None).apply([])
        head = ledger_head(self.root)
        return head if head and (head.trained_at or head.adopted or users(self.root)) else None

    def mark(self, position: Position) -> None:
        self._trainer(None).apply([], str(position))

    def apply(self, position: Position, user: str | None, lessons: list[Lesson]) -> Counter[str]:
        if user is None:
            return self._trainer(None).apply(lessons, str(position))
        # The host's position first: after a crash between the two, `finish` does the rest.
        self.mark(position)
        return self.finish(position, user, lessons)

    def finish(self, position: Position, user: str, lessons: list[Lesson]) -> Counter[str]:
        """Apply a user's entry unless their layer has it already."""
        theirs = position_of(user_directory(self.root, user))
        # An entry may have been on its way while the fleet changed to a kind with no layers.
        if (theirs and theirs.entry == position.entry) or not self.has_layers():
            return Counter()
        return self._trainer(user).apply(lessons, str(position))

    def has_layers(self) -> bool:
        return engines.has_layers(self.settings().recipe)

    def sift(
        self, user: str | None, lessons: list[Lesson], relabel: bool = True
    ) -> tuple[list[Lesson], Counter[str]]:
        """The lessons that would change something, and the outcomes of the rest."""
        labels = self._labels(user, (lesson.identity for lesson in lessons))
        news: list[Lesson] = []
        outcomes: Counter[str] = Counter()
        for lesson in lessons:
            label = labels.get(lesson.identity)
            if label == lesson.spam or (label is not None and not relabel):
                outcomes[UNKNOWN if label is None else KNOWN] += 1
            else:
                news.append(lesson)
                labels[lesson.identity] = lesson.spam
        return news, outcomes

    def _labels(self, user: str | None, identities: Iterable[bytes]) -> dict[bytes, bool | None]:
        directory = user_directory(self.root, user)
        if not ledger_head(directory):
            return {}
        with Ledger(directory) as ledger:
            return {identity: ledger.label(identity) for identity in identities}
