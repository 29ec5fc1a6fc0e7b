"""How lessons change a model and its ledger. Databases, rebuilds and experiments all use this."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing

from crmpy.database.batch import REMEMBERED, Batch
from crmpy.database.ledger.ledger import DamagedLedger, Ledger
from crmpy.database.ledger.messages import TrainedMessage
from crmpy.database.lesson import FORGOTTEN, KNOWN, LEARNED, RELABELLED, Lesson
from crmpy.database.upgrade.older_copies import merge_older_copies
from crmpy.database.write.guard import UNGUARDED, TrainingGuard
from crmpy.database.write.plan import CONFIRMED, labels_of, next_outcome
from crmpy.database.write.preparing import Prepared, Preparer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Model


def teach(
    model: Model, ledger: Ledger, batch: Batch, cores: int = 1, guard: TrainingGuard = UNGUARDED
) -> Counter[str]:
    """With several `cores` it forks, which a process with busy threads should not ask for."""
    outcomes: Counter[str] = Counter()
    with closing(Preparer(model, batch.lessons, cores, guard)) as runs:
        for run in runs:
            done = Counter(_teach_run(model, ledger, batch, run, guard))
            runs.expect_known_mail(done[KNOWN] > 0.75 * len(run))
            outcomes += done
    if new := ledger.contacts.add(batch.contacts):
        model.remember_contacts(new)
        outcomes[REMEMBERED] = len(new)
    if batch.reporter and (outcomes[LEARNED] or batch.removes_user):
        for identity in ledger.shared_reports.excess(batch.reporter, batch.removes_user):
            _unlearn(model, ledger, _entry(ledger, identity))
    return outcomes


def _teach_run(
    model: Model, ledger: Ledger, batch: Batch, run: Sequence[Prepared], guard: TrainingGuard
) -> Iterator[str]:
    """Gives each lesson's outcome."""
    learned: list[tuple[Lesson, int]] = []

    def keep_learned() -> None:
        guard.stop()
        ledger.messages.add(learned, batch.teacher, batch.reporter)
        learned.clear()

    labels = labels_of(ledger, [lesson for lesson, _ in run])
    for lesson, features in run:
        has_older_entry = not labels.keys().isdisjoint(lesson.older_identities)
        outcome = next_outcome(lesson, labels, batch)
        unlearns = outcome in (RELABELLED, FORGOTTEN)
        if unlearns or outcome == CONFIRMED or has_older_entry:
            keep_learned()  # The entry that is needed may be among them.
        guard.start(lesson)
        if has_older_entry:
            merge_older_copies(model, ledger, lesson, keeps_label=not unlearns)
        if unlearns:
            _unlearn(model, ledger, _entry(ledger, lesson.identity), lesson.message)
        if outcome in (LEARNED, RELABELLED):
            learned.append((lesson, model.learn(lesson.message, bool(lesson.spam), features)))
        if outcome == CONFIRMED:
            ledger.messages.confirm(_entry(ledger, lesson.identity).id, batch.teacher)
        yield KNOWN if outcome == CONFIRMED else outcome
    keep_learned()


def _entry(ledger: Ledger, identity: bytes) -> TrainedMessage:
    if not (entry := ledger.messages.find(identity)):
        raise DamagedLedger(ledger.path, "it lists a message that it does not hold")
    return entry


def _unlearn(model: Model, ledger: Ledger, entry: TrainedMessage, copy: bytes = b"") -> None:
    """`copy` stands in if the ledger has lost the text."""
    if message := entry.message or copy:
        model.unlearn(message, entry.spam, entry.receipt)
    ledger.messages.drop(entry)
