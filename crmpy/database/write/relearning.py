"""Making one directory's model afresh from the mail that its ledger keeps."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import starmap
from typing import TYPE_CHECKING, Any, NamedTuple

from crmpy import engines
from crmpy.database.batch import Batch, in_batches
from crmpy.database.files import remove
from crmpy.database.ledger import recovery
from crmpy.database.ledger.file_policy import policy_for
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.lesson import Lesson
from crmpy.database.model import SharedModel, open_model
from crmpy.database.site import reporting
from crmpy.database.upgrade import upgrade_ledger
from crmpy.database.upgrade.older_copies import bare_message
from crmpy.database.write.guard import UNGUARDED, TrainingGuard
from crmpy.database.write.old_files import OldFiles
from crmpy.database.write.preparing import Preparer
from crmpy.database.write.teaching import teach
from crmpy.errors import DatabaseError
from crmpy.mail.identity.abridge import abridge
from crmpy.mail.mime.header import field_value
from crmpy.mailfilter.reaver_cache import trained_mail
from crmpy.settings import Recipe, Settings, toml

if TYPE_CHECKING:
    from crmpy.engines.interface import Images, Model

Progress = Callable[[Iterable[Any]], Iterable[Any]]


class RelearnOptions(NamedTuple):
    """Its progress bar, its cores and its guard."""

    progress: Progress = iter
    cores: int = 1
    guard: TrainingGuard = UNGUARDED


_PLAIN = RelearnOptions()


@dataclass
class RebuildResult:
    """What became of the database, or of one user's layer."""

    directory: str
    recipe: Recipe
    spam: int
    ham: int
    old_files: str | None = None
    only_repaired: bool = False
    lost: int = 0  # Trained messages that the ledger no longer held.
    lost_outside_training: bool = False


def relearn(
    directory: str,
    ledger: Ledger,
    settings: Settings,
    shared: SharedModel | None,
    old_files: OldFiles | None = None,
    options: RelearnOptions = _PLAIN,
) -> RebuildResult:
    """Hold the write lock, and recover first. `shared` is what a layer lies over."""
    head, messages = ledger.head, ledger.messages
    upgrade_ledger(ledger)
    trained, adopted = head.spam + head.ham, head.adopted
    images = engines.blank_images(settings.recipe)
    model = open_model(directory, settings, images, shared.images if shared else None)
    model.remember_contacts(ledger.contacts.all())
    receipts = _learn_kept_mail(model, ledger, settings, options)
    messages.keep_only(receipts)
    if adopted:
        for lessons in in_batches(options.progress(starmap(Lesson, trained_mail(directory)))):
            batch = Batch(options.guard.admit(lessons), relabel=False)
            teach(model, ledger, batch, options.cores, options.guard)
        if not (shared or head.spam + head.ham):
            raise DatabaseError(
                f"{directory}: a rebuild would lose all training, as no trained mail is "
                "kept here; give it some with crmpy train first"
            )
    if shared:
        ledger.reports.clear()
        reporting.report_spam(ledger, shared)
    messages.evict(settings.ledger_megabytes << 20)
    lost = trained - len(receipts)
    kept_in = _swap(directory, ledger, settings.recipe, images, old_files, bool(lost or adopted))
    return RebuildResult(
        directory, settings.recipe, head.spam, head.ham, kept_in, False, lost, adopted
    )


def _learn_kept_mail(
    model: Model, ledger: Ledger, settings: Settings, options: RelearnOptions
) -> dict[int, int]:
    """Gives the new receipts, by row."""
    rows: dict[Lesson, int] = {}

    def kept() -> Iterator[Lesson]:
        for entry in options.progress(ledger.messages.kept()):
            if (message := entry.message) is not None:
                subject = field_value(message, b"subject")[:80].strip().decode(errors="replace")
                source = f'the kept message "{subject}"'
                lesson = Lesson(message, entry.spam, entry.identity, source=source)
                rows[lesson] = entry.id
                yield lesson

    receipts, guard = {}, options.guard
    for lessons in map(guard.admit, in_batches(kept())):
        # CRM114's scripts learn a message with its wrapper.
        for lesson in () if settings.script_text else lessons:
            guard.start(lesson)
            if (bare := bare_message(lesson.message)) != lesson.message:
                lesson.take((abridge(bare), lesson.identity, ()))
                ledger.messages.replace_text(rows[lesson], lesson.message)
        guard.stop()
        with closing(Preparer(model, lessons, options.cores, guard)) as runs:
            for run in runs:
                for lesson, features in run:
                    guard.start(lesson)
                    receipt = model.learn(lesson.message, bool(lesson.spam), features)
                    receipts[rows[lesson]] = receipt
                guard.stop()
        rows.clear()
    return receipts


def _swap(
    directory: str,
    ledger: Ledger,
    recipe: Recipe,
    images: Images,
    old_files: OldFiles | None,
    loses_training: bool,
) -> str | None:
    """Put the new model in the old one's place. Gives where the old files are, if they are kept."""
    head, old_files = ledger.head, old_files or OldFiles(directory)
    # CRM114's files stay where it looks for them, so that going back takes no work.
    left_behind = policy_for(head.recipe).are_left_behind(head, recipe)
    in_place = left_behind and head.files.keys().isdisjoint(images)
    retired = set() if in_place else head.files.keys() - images.keys()
    if loses_training and not in_place:
        for name in (*head.files, toml.FILE_NAME):
            old_files.keep(name)
    for name in images.keys() - head.files.keys():
        old_files.keep(name)
    head.made_with, head.adopted = vars(recipe), False
    recovery.replace_model(directory, ledger, images)
    recovery.sync_model(directory, head)
    for name in retired:
        remove(os.path.join(directory, name))
    return directory if in_place else old_files.path
