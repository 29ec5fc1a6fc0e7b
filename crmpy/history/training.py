"""What training and forgetting mean for the history."""

import os
from collections.abc import Iterator

from crmpy.database.batch import Batch
from crmpy.database.ledger.ledger import labels_in
from crmpy.database.location import user_directory
from crmpy.history import spool
from crmpy.history.recording import note_training


def note_labels(root: str, user: str | None, batch: Batch, by: str | None = None) -> None:
    """Call it once the batch is committed."""
    note_training(root, user or by, _labels_that_stand(root, user, batch))


def erase_history(root: str, user: str | None, batch: Batch) -> bool:
    """That of the mail which the batch forgets, or the user whom it removes. True if it had any."""
    forgotten = [it.identity for it in batch.lessons if it.spam is None and batch.erase_history]
    if not (forgotten or batch.removes_user) or not os.path.isdir(f"{root}/{spool.FOLDER}"):
        return False
    from crmpy.history import erasing  # Training one message would feel the store's imports.

    if user and batch.removes_user:
        return bool(erasing.remove_user(root, user))
    return bool(erasing.forget(root, user, forgotten))


def _labels_that_stand(
    root: str, user: str | None, batch: Batch
) -> Iterator[tuple[bytes, bool | None]]:
    labels = {lesson.identity: lesson.spam for lesson in batch.lessons}
    standing = labels if batch.relabel else labels_in(user_directory(root, user), labels)
    yield from (it for it in labels.items() if standing.get(it[0]) == it[1])
