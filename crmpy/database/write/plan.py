"""What each lesson will do, given the label that its message has."""

from collections.abc import Iterable, Iterator

from crmpy.database.batch import Batch
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.ledger.messages import Label
from crmpy.database.lesson import FORGOTTEN, KNOWN, LEARNED, OWN_DIGEST, RELABELLED, UNKNOWN, Lesson

NO_CHANGE = frozenset((KNOWN, UNKNOWN, OWN_DIGEST))
# A person gave the label that had been guessed. The model stays as it is, so it counts as KNOWN.
CONFIRMED = "confirmed"


def plan(ledger: Ledger | None, batch: Batch) -> Iterator[tuple[Lesson, str]]:
    """Each lesson and its outcome, once those before it have had theirs."""
    wanted = (identity for lesson in batch.lessons for identity in lesson.identities)
    labels = ledger.messages.full_labels(wanted) if ledger else {}
    for lesson in batch.lessons:
        held = _take(labels, lesson.identities)
        outcome = _outcome(lesson, held, batch)
        if outcome not in NO_CHANGE:
            spam = lesson.spam
            held = None if spam is None else Label(spam, lesson.guess, batch.reporter)
        if held:
            labels[lesson.identity] = held
        yield lesson, outcome


def _take(labels: dict[bytes, Label], identities: Iterable[bytes]) -> Label | None:
    found = [labels.pop(identity) for identity in identities if identity in labels]
    return found[0] if found else None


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
