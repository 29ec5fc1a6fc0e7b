"""How lessons change a model and its ledger. Databases, rebuilds and experiments all use this."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import closing

from crmpy.database.batch import REMEMBERED, Batch
from crmpy.database.ledger.ledger import DamagedLedger, Ledger
from crmpy.database.ledger.messages import TrainedMessage
from crmpy.database.lesson import FORGOTTEN, KNOWN, LEARNED, RELABELLED, UNKNOWN, Lesson
from crmpy.database.write.extracting import extracted
from crmpy.mail.identity.wrappers import unwrapped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Model

NO_CHANGE = frozenset((KNOWN, UNKNOWN))
# Not an outcome of its own: one more entry that the lesson before takes away.
DUPLICATE = "duplicate"
_LEARNS, _UNLEARNS = (LEARNED, RELABELLED), (RELABELLED, FORGOTTEN, DUPLICATE)
# The model and the ledger each work through a run, which keeps the processor's caches warm. A
# short one lets helpers extract while the ledger writes.
_KEPT_AT_ONCE = 128


def identities(lesson: Lesson) -> tuple[bytes, ...]:
    """Those that a ledger may know the message by."""
    former = lesson.former_identity
    return (lesson.identity, former) if former else (lesson.identity,)


def outcomes_of(ledger: Ledger | None, batch: Batch) -> Iterator[tuple[Lesson, bytes, str]]:
    """Each lesson, the identity that the ledger will have it under by then, and what it does."""
    wanted = (identity for lesson in batch.lessons for identity in identities(lesson))
    labels = ledger.messages.labels(wanted) if ledger else {}
    for lesson in batch.lessons:
        known_as, former = lesson.identity, lesson.former_identity
        if former and former in labels and known_as not in labels:
            known_as = former
        label = now = labels.pop(known_as, None)
        if label == lesson.spam or not (label is None or batch.relabel):
            outcome = UNKNOWN if label is None else KNOWN
        else:
            now = lesson.spam
            outcome = FORGOTTEN if now is None else LEARNED if label is None else RELABELLED
        if now is not None:
            labels[lesson.identity] = now
        yield lesson, known_as, outcome
        # An older release may have trained it under both identities. No copy may outlive this.
        if outcome in (FORGOTTEN, RELABELLED) and former and labels.pop(former, None) is not None:
            yield lesson, former, DUPLICATE


def teach(model: Model, ledger: Ledger, batch: Batch, cores: int = 1) -> Counter[str]:
    """With several `cores` it forks, which a process with busy threads should not ask for."""
    plan = list(outcomes_of(ledger, batch))
    outcomes = Counter([outcome for _, _, outcome in plan if outcome != DUPLICATE])
    to_learn = [lesson.message for lesson, _, outcome in plan if outcome in _LEARNS]
    messages = ledger.messages
    learned: list[tuple[Lesson, int]] = []
    with closing(extracted(model, to_learn, cores)) as features:
        for lesson, known_as, outcome in plan:
            is_old_copy = outcome == KNOWN and lesson.former_identity
            # The entry that is needed may be among those still waiting.
            if is_old_copy or outcome in _UNLEARNS or len(learned) >= _KEPT_AT_ONCE:
                messages.add(learned, batch.teacher)
                learned = []
            if is_old_copy:
                learned = _bring_up_to_date(model, ledger, lesson, known_as)
            if outcome in _UNLEARNS:
                _unlearn(model, ledger, _entry(ledger, known_as), lesson)
            if outcome in _LEARNS:
                receipt = model.learn(lesson.message, bool(lesson.spam), next(features))
                learned.append((lesson, receipt))
    messages.add(learned, batch.teacher)
    if new := ledger.contacts.add(batch.contacts):
        model.remember_contacts(new)
        outcomes[REMEMBERED] = len(new)
    return outcomes


def bare_message(held: bytes) -> bytes:
    """What an older release kept, without a store's framing or another filter's wrapper."""
    from crmpy.mail.stores.unframing import without_framing  # Its patterns take long to compile.

    return unwrapped(without_framing(held))


def _entry(ledger: Ledger, identity: bytes) -> TrainedMessage:
    if not (entry := ledger.messages.find(identity)):
        raise DamagedLedger(ledger.path, "it lists a message that it does not hold")
    return entry


def _unlearn(model: Model, ledger: Ledger, entry: TrainedMessage, lesson: Lesson) -> None:
    model.unlearn(entry.message or lesson.message, entry.spam, entry.receipt)
    ledger.messages.drop(entry)


def _bring_up_to_date(
    model: Model, ledger: Ledger, lesson: Lesson, known_as: bytes
) -> list[tuple[Lesson, int]]:
    """An older release learned a copy's wrapper or framing. Gives what is learned in its place."""
    entry = _entry(ledger, known_as)
    held, is_former = entry.message or lesson.message, known_as != lesson.identity
    if held != lesson.message and (is_former or bare_message(held) != held):
        _unlearn(model, ledger, entry, lesson)
        bare = Lesson(lesson.message, entry.spam, lesson.identity)
        return [(bare, model.learn(bare.message, entry.spam))]
    if is_former:
        ledger.messages.reidentify(known_as, lesson.identity)
    return []
