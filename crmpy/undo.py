"""Training that can be taken back exactly, for an Undo button."""

from typing import NamedTuple

from crmpy.database.ledger.ledger import ledger_in
from crmpy.database.ledger.messages import Label
from crmpy.database.lesson import Lesson
from crmpy.database.location import user_directory
from crmpy.filter import Filter


class Change(NamedTuple):
    """What one lesson did to its message. None is untrained."""

    identity: bytes
    before: Label | None
    after: Label | None


def train_with_undo(layer: Filter, lesson: Lesson, by: str | None = None) -> Change:
    before = _label(layer, lesson.identities)
    layer.submit([lesson], by=by, erase_history=False)
    return Change(lesson.identity, before, _label(layer, lesson.identities))


def take_back(layer: Filter, change: Change, message: bytes) -> bool:
    """Put the label back as it was. False, with nothing done, if it has been changed since."""
    identity, before, after = change
    if before == after:
        return True
    if _label(layer, (identity,)) != after:
        return False
    text = Lesson(message, None).message
    lessons = [Lesson(text, None, identity)]
    # A user's shared report is not put back: the user may have withdrawn it meanwhile.
    if before and not before.reporter:
        lessons.append(Lesson(text, before.spam, identity, guess=before.guess))
    layer.submit(lessons, erase_history=False)
    return True


def _label(layer: Filter, identities: tuple[bytes, ...]) -> Label | None:
    with ledger_in(user_directory(layer.directory, layer.user)) as ledger:
        labels = ledger.messages.full_labels(identities) if ledger else {}
    return next((labels[identity] for identity in identities if identity in labels), None)
