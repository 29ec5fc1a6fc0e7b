"""Filter's writing side: where a batch goes, here or through the fleet."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from crmpy import engines
from crmpy.batches import batches
from crmpy.database import configuration
from crmpy.database.batch import REMEMBERED, Batch, in_batches, teacher_id
from crmpy.database.ledger.ledger import labels_in, ledger_head
from crmpy.database.lesson import FORGOTTEN, OWN_DIGEST, UNKNOWN, Lesson
from crmpy.database.location import has_ledger, user_directory, users
from crmpy.database.state import read_state
from crmpy.database.write.guard import UNGUARDED, TrainingGuard, guarded, refuse
from crmpy.database.write.preparing import screened
from crmpy.database.write.trainer import Trainer, try_to_upgrade
from crmpy.digest_mark import is_digest
from crmpy.errors import UnavailableError
from crmpy.history.training import erase_history, erased_by, note_labels
from crmpy.mail.stores.skips import OnSkip
from crmpy.settings import Recipe

# 800 KB, which fits in one of a fleet's entries.
_CONTACTS_AT_ONCE = 100_000


class Outcomes(Counter[str]):
    """What came of the lessons, and how many rows of the history went with forgotten mail."""

    erased_rows = 0


class Training:
    """Threads may share it. Each user's lock is their directory's, so none waits for another."""

    def __init__(self, root: str) -> None:
        self._root = root
        # The trainer last used: keeping only one bounds what a server holds open.
        self._idle: list[Trainer] = []

    def submit(
        self,
        user: str | None,
        lessons: Iterable[Lesson],
        relabel: bool,
        by: str | None,
        erases_history: bool,
        cores: int,
        on_skip: OnSkip | None = None,
    ) -> Outcomes:
        """With `on_skip`, a message that hangs or crashes the classifier is given to it."""

        def commit(some: Sequence[Lesson], guard: TrainingGuard) -> tuple[Counter[str], int]:
            teacher = teacher_id(None if user else by)
            batch = Batch(guard.admit(some), relabel, teacher, erase_history=erases_history)
            guard.digest(erased_by(batch))
            # First, since in a fleet the entry would erase them, uncounted.
            rows = erase_history(self._root, user, batch)
            to_share = self._change_to_share(user, batch, guard)
            outcomes = self._apply(user, batch, cores, guard)
            batch = batch.with_only(guard.survivors(batch.lessons))
            if user:
                self._share(user, batch, to_share)
            note_labels(self._root, user, batch.without_guesses(), by)
            if guard is not UNGUARDED:
                self.close()  # The child is about to end.
            return outcomes, rows

        if on_skip:  # Or each child would import the engine, and then this process too.
            state = read_state(self._root)
            engines.engine_for(state.head.recipe if state else Recipe())
        outcomes = Outcomes()
        for some in in_batches(self._without_digests(lessons, outcomes)):
            if self._needs_screening(some, bool(on_skip)):
                head = ledger_head(self._root)
                settings = configuration.load_settings(self._root, head.recipe if head else None)
                done, rows = commit(screened(settings, some, cores, on_skip or refuse), UNGUARDED)
            else:
                done, rows = guarded(partial(commit, some), on_skip)
            outcomes.update(+done)
            outcomes.erased_rows += rows
        return outcomes

    def _without_digests(
        self, lessons: Iterable[Lesson], outcomes: Counter[str]
    ) -> Iterator[Lesson]:
        """A digest of held mail is full of spam's words, whatever it is called."""
        for lesson in lessons:
            if lesson.spam is not None and is_digest(self._root, lesson.held):
                outcomes[OWN_DIGEST] += 1
            else:
                yield lesson

    def _needs_screening(self, lessons: Sequence[Lesson], wants_guard: bool) -> bool:
        if self._in_fleet():  # Once sent, a harmful message would stop every host's catching up.
            return wants_guard or any(lesson.spam is not None for lesson in lessons)
        # A child that trained would inherit other threads' locks.
        return wants_guard and threading.current_thread() is not threading.main_thread()

    def _in_fleet(self) -> bool:
        return bool(configuration.read_table(self._root).get("fleet"))

    def _apply(
        self, user: str | None, batch: Batch, cores: int = 1, guard: TrainingGuard = UNGUARDED
    ) -> Counter[str]:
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
            return trainer.apply(batch, cores=cores, guard=guard)
        finally:
            self.close()
            self._idle.append(trainer)

    # Reports that users share

    def _change_to_share(
        self, user: str | None, batch: Batch, guard: TrainingGuard
    ) -> Batch | None:
        if not (user and configuration.read_table(self._root).get("share_reports")):
            return None
        if not any(lesson.spam and not lesson.guess for lesson in batch.lessons):
            return None
        from crmpy.database.write import sharing

        # The choice rests on the shared model, which must be up to date.
        if self._in_fleet():
            from crmpy import fleet

            with suppress(UnavailableError):  # Training waits for a failover, or reports it.
                fleet.sync(self._root)
        return sharing.change_to_share(self._root, user, batch, guard)

    def _share(self, user: str, batch: Batch, change: Batch | None) -> None:
        """Bring the shared model into line with a batch that the user's layer has committed."""
        self._withdraw(user, batch)
        if not change:
            return
        from crmpy.database.write import sharing

        self._apply(None, change)
        # The batch itself, or another process, may have relabelled a report since it was chosen.
        reports = change.lessons
        labels = labels_in(user_directory(self._root, user), (it.identity for it in reports))
        if undone := [it for it in reports if not labels.get(it.identity)]:
            self._apply(None, sharing.as_reports(user, undone, None))

    def _withdraw(self, user: str, batch: Batch) -> None:
        """In a fleet, each host does this as it applies the user's entry."""
        state = read_state(self._root)
        head = state.head if state else ledger_head(self._root)
        if head and head.has_shared_reports and not self._in_fleet():
            from crmpy.database.write import sharing

            withdrawals = sharing.withdrawals(user, batch)
            if withdrawals.erases_something():
                self._apply(None, withdrawals)

    # Other changes

    def remember_contacts(self, user: str | None, digests: Iterable[int]) -> int:
        groups = batches(digests, lambda digest: 0, _CONTACTS_AT_ONCE, 1)
        return sum(self._apply(user, Batch(contacts=some))[REMEMBERED] for some in groups)

    def holders(self, wanted: Iterable[bytes]) -> dict[str | None, set[bytes]]:
        wanted = list(wanted)
        layers = (None, *users(self._root))
        held = {user: set(labels_in(user_directory(self._root, user), wanted)) for user in layers}
        return {user: found for user, found in held.items() if found}

    def forget_everywhere(self, lessons: Iterable[Lesson]) -> Outcomes:
        if self._in_fleet():
            from crmpy import fleet

            fleet.sync(self._root)
        outcomes = Outcomes()
        for some in in_batches(lessons):
            if any(lesson.spam is not None for lesson in some):
                raise ValueError("a lesson to forget has None for its label")
            outcomes.erased_rows += erase_history(self._root, None, Batch(some))
            held = self.holders(identity for lesson in some for identity in lesson.identities)
            forgotten: set[Lesson] = set()
            for user, found in held.items():
                theirs = [it for it in some if not found.isdisjoint(it.identities)]
                if user:
                    self._apply(user, Batch(theirs))
                forgotten.update(theirs)
            self._apply(None, Batch(some))  # In a fleet, this erases every host's history too.
            outcomes.update(FORGOTTEN if lesson in forgotten else UNKNOWN for lesson in some)
        return outcomes

    def remove_user(self, user: str) -> bool:
        from crmpy.database.write.layers import remove_layer

        batch = Batch(removes_user=True)
        self._withdraw(user, batch)
        self.close()
        had_history = erase_history(self._root, user, batch)
        had_layer = self._apply(user, batch) if self._in_fleet() else remove_layer(self._root, user)
        return bool(had_layer or had_history)

    def upgrade(self) -> bool:
        waiting = [it for it in (None, *users(self._root)) if not try_to_upgrade(self._root, it)]
        return not waiting

    # The idle trainer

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
