"""Filter's writing side: where a batch goes, here or through the fleet."""

from collections import Counter
from collections.abc import Iterable

from crmpy.batches import batches
from crmpy.database import configuration
from crmpy.database.batch import REMEMBERED, Batch, in_batches, teacher_id
from crmpy.database.ledger.ledger import labels_in
from crmpy.database.lesson import FORGOTTEN, UNKNOWN, Lesson
from crmpy.database.location import has_ledger, user_directory, users
from crmpy.database.write.layers import remove_layer
from crmpy.database.write.teaching import identities
from crmpy.database.write.trainer import Trainer, try_to_upgrade
from crmpy.history.training import erase_history, note_labels

# 800 KB, which fits in one of a fleet's entries.
_CONTACTS_AT_ONCE = 100_000


class Training:
    """Threads may share it. Each user's lock is their directory's, so none waits for another."""

    def __init__(self, root: str) -> None:
        self._root = root
        # The trainer last used: keeping only one bounds what a server holds open.
        self._idle: list[Trainer] = []

    def _in_fleet(self) -> bool:
        return bool(configuration.read_table(self._root).get("fleet"))

    def _apply(self, user: str | None, batch: Batch, cores: int = 1) -> Counter[str]:
        if self._in_fleet():
            from crmpy import fleet  # It needs an extra.

            return fleet.submit(self._root, user, batch)
        if not (batch.adds_something() or has_ledger(user_directory(self._root, user))):
            return Counter({UNKNOWN: len(batch.lessons)})
        trainer = self._take_idle()
        if not trainer or trainer.user != user:
            if trainer:
                trainer.close()
            trainer = Trainer(self._root, user)
        try:
            return trainer.apply(batch, cores=cores)
        finally:
            self.close()
            self._idle.append(trainer)

    def submit(
        self,
        user: str | None,
        lessons: Iterable[Lesson],
        relabel: bool,
        by: str | None,
        erases_history: bool,
        cores: int,
    ) -> Counter[str]:
        outcomes: Counter[str] = Counter()
        teacher = teacher_id(None if user else by)
        for some in in_batches(lessons):
            batch = Batch(some, relabel, teacher, erase_history=erases_history)
            outcomes += self._apply(user, batch, cores)
            note_labels(self._root, user, batch, by)
            erase_history(self._root, user, batch)
        return outcomes

    def remember_contacts(self, user: str | None, digests: Iterable[int]) -> int:
        groups = batches(digests, lambda digest: 0, _CONTACTS_AT_ONCE, 1)
        return sum(self._apply(user, Batch(contacts=some))[REMEMBERED] for some in groups)

    def holders(self, wanted: Iterable[bytes]) -> dict[str | None, set[bytes]]:
        wanted = list(wanted)
        layers = (None, *users(self._root))
        held = {user: set(labels_in(user_directory(self._root, user), wanted)) for user in layers}
        return {user: found for user, found in held.items() if found}

    def forget_everywhere(self, lessons: Iterable[Lesson]) -> Counter[str]:
        if self._in_fleet():
            from crmpy import fleet

            fleet.sync(self._root)
        outcomes: Counter[str] = Counter()
        for some in in_batches(lessons):
            if any(lesson.spam is not None for lesson in some):
                raise ValueError("a lesson to forget has None for its label")
            held = self.holders(identity for lesson in some for identity in identities(lesson))
            forgotten: set[Lesson] = set()
            for user, found in held.items():
                theirs = [it for it in some if not found.isdisjoint(identities(it))]
                if user:
                    self._apply(user, Batch(theirs))
                forgotten.update(theirs)
            self._apply(None, Batch(some))  # In a fleet, this erases every host's history too.
            erase_history(self._root, None, Batch(some))
            outcomes.update(FORGOTTEN if lesson in forgotten else UNKNOWN for lesson in some)
        return outcomes

    def remove_user(self, user: str) -> bool:
        self.close()
        batch = Batch(removes_user=True)
        had_history = erase_history(self._root, user, batch)
        had_layer = self._apply(user, batch) if self._in_fleet() else remove_layer(self._root, user)
        return bool(had_layer or had_history)

    def upgrade(self) -> bool:
        waiting = [it for it in (None, *users(self._root)) if not try_to_upgrade(self._root, it)]
        return not waiting

    def _take_idle(self) -> Trainer | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def flush(self) -> None:
        if trainer := self._take_idle():
            trainer.flush()
            self._idle.append(trainer)

    def close(self) -> None:
        while trainer := self._take_idle():
            trainer.close()
