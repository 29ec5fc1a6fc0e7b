"""What training and forgetting mean for the history."""

import os
from collections.abc import Iterator

from crmpy.database.batch import Batch
from crmpy.database.ledger.ledger import labels_in
from crmpy.database.lesson import Lesson
from crmpy.database.location import user_directory
from crmpy.history import spool
from crmpy.history.keys import KEY_ONLY, header_key
from crmpy.history.recording import note_training


def note_labels(root: str, user: str | None, batch: Batch, by: str | None = None) -> None:
    """Call it once the batch is committed."""
    standing = _lessons_that_stand(root, user, batch)
    note_training(root, user or by, (it for it in standing if not _is_erased(it, batch)))


def erased_by(batch: Batch) -> list[Lesson]:
    """Those of its lessons whose mail is to leave the history."""
    return [it for it in batch.lessons if _is_erased(it, batch)]


def _is_erased(lesson: Lesson, batch: Batch) -> bool:
    return lesson.spam is None and batch.erase_history and not lesson.guess


def erase_history(root: str, user: str | None, batch: Batch) -> int:
    """That of the mail which the batch forgets, or the user whom it removes. Counts the rows."""
    forgotten = erased_by(batch)
    if not (forgotten or batch.removes_user) or not os.path.isdir(f"{root}/{spool.FOLDER}"):
        return 0
    from crmpy.history import erasing  # Training one message would feel the store's imports.

    if user and batch.removes_user:
        return erasing.remove_user(root, user)
    return erasing.forget(root, user, forgotten)


def without_text(lesson: Lesson) -> Lesson:
    """All that another host needs to erase this message from its history."""
    bare = Lesson(KEY_ONLY + header_key(lesson.message), None)
    bare.take((None, lesson.identity, lesson.older_identities))
    return bare


def _lessons_that_stand(root: str, user: str | None, batch: Batch) -> Iterator[Lesson]:
    last = {lesson.identity: lesson for lesson in batch.lessons}
    if batch.relabel:
        yield from last.values()
    else:
        standing = labels_in(user_directory(root, user), last)
        yield from (it for it in last.values() if standing.get(it.identity) == it.spam)
