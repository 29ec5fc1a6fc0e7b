"""What each lesson will do, given the label that its message has."""

from collections.abc import Iterable, Iterator

from crmpy.database.batch import Batch
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.ledger.messages import Label
from crmpy.database.lesson import FORGOTTEN, KNOWN, LEARNED, OWN_DIGEST, RELABELLED, UNKNOWN, Lesson

NO_CHANGE = frozenset((KNOWN, UNKNOWN, OWN_DIGEST))
# A person gave the label that had been guessed. The model stays as it is, so it counts as KNOWN.
CONFIRMED = "confirmed"


def labels_of(ledger: Ledger | None, lessons: Iterable[Lesson]) -> dict[bytes, Label]:
    """By whichever of their identities the ledger knows them."""
    wanted = [identity for lesson in lessons for identity in lesson.identities]
    return ledger.messages.full_labels(wanted) if ledger else {}


def plan(ledger: Ledger | None, batch: Batch) -> Iterator[tuple[Lesson, str]]:
    """Each lesson and its outcome, once those before it have had theirs."""
    labels = labels_of(ledger, batch.lessons)
    return ((lesson, next_outcome(lesson, labels, batch)) for lesson in batch.lessons)


def next_outcome(lesson: Lesson, labels: dict[bytes, Label], batch: Batch) -> str:
    """It also changes `labels` as the lesson will change the ledger."""
    identity, *older = lesson.identities
    held = labels.pop(identity, None)
    for it in older:
        found = labels.pop(it, None)
        held = held or found
    outcome = _outcome(lesson, held, batch)
    if outcome not in NO_CHANGE:
        held = None if lesson.spam is None else Label(lesson.spam, lesson.guess, batch.reporter)
    if held:
        labels[identity] = held
    return outcome


def _outcome(lesson: Lesson, held: Label | None, batch: Batch) -> str:
    if not held:
        return UNKNOWN if lesson.spam is None else LEARNED
    if lesson.guess and (not held.guess or held.reporter != batch.reporter):
        return KNOWN
    replaces_guess = held.guess and not lesson.guess
    if held.spam == lesson.spam:
        return CONFIRMED if replaces_guess else KNOWN
    if not (batch.relabel or replaces_guess):
        return KNOWN
    return FORGOTTEN if lesson.spam is None else RELABELLED
