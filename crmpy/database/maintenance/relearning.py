"""Making one directory's model afresh from the mail that its ledger keeps."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import starmap
from typing import TYPE_CHECKING, Any

from crmpy import engines
from crmpy.database.batch import Batch, in_batches
from crmpy.database.files import remove
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.lesson import Lesson
from crmpy.database.maintenance.repair import OldFiles
from crmpy.database.model import SharedModel, open_model
from crmpy.database.site import reporting
from crmpy.database.state import Head
from crmpy.database.upgrade import upgrade_ledger
from crmpy.database.write import recovery
from crmpy.database.write.teaching import bare_message, teach
from crmpy.errors import DatabaseError
from crmpy.mail.identity.abridge import abridge
from crmpy.mailfilter.reaver_cache import trained_mail
from crmpy.settings import Recipe, Settings, toml

if TYPE_CHECKING:
    from crmpy.engines.interface import Images

Progress = Callable[[Iterable[Any]], Iterable[Any]]


@dataclass
class Rebuilt:
    """What became of the database, or of one user's layer."""

    directory: str
    recipe: Recipe
    spam: int
    ham: int
    old_files: str | None = None
    only_repaired: bool = False
    lost: int = 0  # Trained messages that the ledger no longer held.
    lost_outside_training: bool = False


def _leaves_files_in_place(head: Head, recipe: Recipe) -> bool:
    """Whether the old files are CRM114's, and stay where it looks, so going back takes no work."""
    theirs = head.adopted and engines.has_outside_writers(head.recipe)
    return theirs and head.files.keys().isdisjoint(engines.file_names(recipe))


def relearn(
    directory: str,
    ledger: Ledger,
    settings: Settings,
    shared: SharedModel | None,
    old_files: OldFiles | None = None,
    progress: Progress = iter,
) -> Rebuilt:
    """Hold the write lock, and recover first. `shared` is what a layer lies over."""
    head, messages = ledger.head, ledger.messages
    trained, adopted = head.spam + head.ham, head.adopted
    images = engines.blank_images(settings.recipe)
    model = open_model(directory, settings, images, shared.images if shared else None)
    model.remember_contacts(ledger.contacts.all())
    upgrade_ledger(ledger)
    receipts = {}
    for entry in progress(messages.kept()):
        if (message := entry.message) is not None:
            # CRM114's scripts learn a message with its wrapper.
            if not settings.script_text and (bare := bare_message(message)) != message:
                messages.replace_text(entry.id, message := abridge(bare))
            receipts[entry.id] = model.learn(message, entry.spam)
    messages.keep_only(receipts)
    if adopted:
        for lessons in in_batches(progress(starmap(Lesson, trained_mail(directory)))):
            teach(model, ledger, Batch(lessons, relabel=False))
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
    return Rebuilt(directory, settings.recipe, head.spam, head.ham, kept_in, False, lost, adopted)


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
    in_place = _leaves_files_in_place(head, recipe)
    retired = set() if in_place else head.files.keys() - images.keys()
    if loses_training and not in_place:
        for name in (*head.files, toml.FILE_NAME):
            old_files.keep(name)
    for name in images.keys() - head.files.keys():
        old_files.keep(name)
    head.made_with, head.adopted = vars(recipe), False
    recovery.replace_model(directory, ledger, images)
    recovery.settle(directory, head)
    for name in retired:
        remove(os.path.join(directory, name))
    return directory if in_place else old_files.path
