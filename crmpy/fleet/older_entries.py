"""The entries of formats 1 and 2, which a fleet's stream holds until a host upgrades it."""

import struct

from crmpy.database.batch import Batch
from crmpy.database.lesson import Lesson
from crmpy.fleet.cursor import Cursor

# From format 2: the number of contacts, which follow, the teacher, and the batch's three switches.
_BATCH = struct.Struct("<II???")
# Label, identity, and the length of the message. In format 2, an older identity comes between.
_LESSON = struct.Struct("<B16sI")
_LABELS = (False, True, None)


def older_batch(entry: Cursor, version: int) -> Batch:
    batch = Batch(lessons := list[Lesson]())
    if version == 2:
        count, batch.teacher, *switches = entry.unpack(_BATCH)
        batch.relabel, batch.removes_user, batch.erase_history = switches
        batch.contacts = entry.words(count)
    while entry.has_more():
        label, identity, size = entry.unpack(_LESSON)
        older = entry.take(len(identity)) if version == 2 else identity
        lessons.append(lesson := Lesson(entry.take(size), _LABELS[label]))
        # An abridged message, or one sent without its text, keeps the identity that it came with.
        derived = Lesson(lesson.held, None).identities
        first, *others = dict.fromkeys((*(derived if identity in derived else ()), identity, older))
        lesson.take((None, first, tuple(others)))
    return batch
