"""Repairing damage with what is still whole: the ledger from the files, or the files from it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto

from crmpy import engines
from crmpy.database.files import replace_file
from crmpy.database.ledger import journal
from crmpy.database.ledger.file_policy import DAMAGED, policy_for
from crmpy.database.ledger.ledger import DamagedLedger, Ledger, ledger_in
from crmpy.database.ledger.messages import Label, TrainedMessage
from crmpy.database.lesson import Lesson
from crmpy.database.location import LEDGER
from crmpy.database.maintenance.damage import ledger_faults, thorough_survey
from crmpy.database.maintenance.restore import replace_ledger, scratch
from crmpy.database.model import map_found
from crmpy.database.state import Head, read_state
from crmpy.database.write.old_files import OldFiles
from crmpy.settings import Recipe


class Damage(Enum):
    NONE = auto()
    REPAIRED = auto()
    MODEL_LOST = auto()  # It is blank now, and has to learn the kept mail again.


def repair(directory: str, recipe: Recipe, old_files: OldFiles) -> Damage:
    """`recipe` stands in if no record of the model's own is left. Hold the write lock."""
    try:
        with ledger_in(directory) as ledger:
            # Only a ledger that was committed leaves a `state` behind.
            if not ledger and not read_state(directory):
                return Damage.NONE
            if ledger and not ledger_faults(ledger):
                return _repair_files(directory, ledger, old_files)
    except DamagedLedger:
        pass
    return _repair_ledger(directory, recipe, old_files)


def _repair_files(directory: str, ledger: Ledger, old_files: OldFiles) -> Damage:
    conditions = thorough_survey(directory, ledger)
    damaged = [name for name in conditions if conditions[name] == DAMAGED]
    for name in damaged:
        if policy_for(ledger.head.recipe).worth_keeping_if_damaged:
            old_files.keep(name)
        replace_file(os.path.join(directory, name), ledger.image(name))
    return Damage.REPAIRED if damaged else Damage.NONE


def _readable_mail(directory: str) -> Iterator[tuple[Lesson, TrainedMessage, Label]]:
    with suppress(DamagedLedger), ledger_in(directory) as ledger:
        yield from ledger.messages.kept_lessons() if ledger else ()


def _readable_contacts(directory: str) -> list[int]:
    with suppress(DamagedLedger), ledger_in(directory) as ledger:
        return ledger.contacts.all() if ledger else []
    return []


def _repair_ledger(directory: str, recipe: Recipe, old_files: OldFiles) -> Damage:
    """Start a new ledger with the mail that can still be read, on the files if they are whole."""
    state = read_state(directory)
    old = state.head if state else Head(made_with=vars(recipe), files={})
    names = tuple(old.files) or engines.file_names(old.recipe)
    images = map_found(directory, old.recipe)
    whole = images.keys() == set(names) and policy_for(old.recipe).are_whole(images, old)
    for name in (LEDGER, *(() if whole else names)):
        old_files.keep(name)
    with scratch(directory) as staging:
        with Ledger(staging, create=True) as ledger:
            ledger.start(Head(made_with=old.made_with, files={}, layer=old.layer))
            for lesson, entry, label in _readable_mail(directory):
                if not ledger.messages.labels([lesson.identity]):
                    ledger.messages.add([(lesson, entry.receipt)], reporter=label.reporter)
            ledger.contacts.add(_readable_contacts(directory))
            head = ledger.head
            head.spam, head.ham = max(head.spam, old.spam), max(head.ham, old.ham)
            head.adopted = whole and (old.adopted or not state)
            head.trained_at, head.position = old.trained_at, old.position
            journal.checkpoint(ledger, images if whole else engines.blank_images(old.recipe))
            ledger.commit()
        replace_ledger(staging, directory)
    return Damage.REPAIRED if whole else Damage.MODEL_LOST
