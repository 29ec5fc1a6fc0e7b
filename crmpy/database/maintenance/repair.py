"""Repairing damage with what is still whole: the ledger from the files, or the files from it."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto

from crmpy import engines
from crmpy.database.files import make_subfolder, map_file, replace_file
from crmpy.database.ledger import journal
from crmpy.database.ledger.ledger import DamagedLedger, Ledger, ledger_in
from crmpy.database.ledger.patch import digest
from crmpy.database.lesson import Lesson
from crmpy.database.location import LEDGER
from crmpy.database.maintenance.damage import ledger_faults, thorough_survey
from crmpy.database.maintenance.restore import move_in, scratch
from crmpy.database.model import map_found
from crmpy.database.state import Head, read_state
from crmpy.database.write import recovery
from crmpy.settings import Recipe


class Damage(Enum):
    NONE = auto()
    REPAIRED = auto()
    MODEL_LOST = auto()  # It is blank now, and has to learn the kept mail again.


class OldFiles:
    """A dated folder inside the database for what a rebuild replaces, made when first used."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self.path: str | None = None

    def keep(self, name: str) -> None:
        source = os.path.join(self._directory, name)
        if not os.path.exists(source):
            return
        if not self.path:
            stem = os.path.join(self._directory, time.strftime("before-rebuild-%Y%m%d-%H%M%S"))
            self.path = stem
            while os.path.exists(self.path):
                self.path += "+"
            make_subfolder(self.path)
        replace_file(os.path.join(self.path, name), map_file(source))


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
    damaged = [name for name in conditions if conditions[name] == recovery.DAMAGED]
    for name in damaged:
        if engines.has_outside_writers(ledger.head.recipe):
            old_files.keep(name)
        replace_file(os.path.join(directory, name), ledger.image(name))
    return Damage.REPAIRED if damaged else Damage.NONE


def _readable_mail(directory: str) -> Iterator[tuple[Lesson, int]]:
    with suppress(DamagedLedger), ledger_in(directory) as ledger:
        for entry in ledger.messages.kept() if ledger else ():
            if entry.message is not None:
                yield Lesson(entry.message, entry.spam, entry.identity), entry.receipt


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
    whole = images.keys() == set(names)
    if whole and state and not engines.has_outside_writers(old.recipe):
        whole = all(digest(images[name]) == old.files[name][1] for name in names)
    for name in (LEDGER, *(() if whole else names)):
        old_files.keep(name)
    with scratch(directory) as staging:
        with Ledger(staging, create=True) as ledger:
            ledger.start(Head(made_with=old.made_with, files={}, layer=old.layer))
            for lesson, receipt in _readable_mail(directory):
                if not ledger.messages.labels([lesson.identity]):
                    ledger.messages.add([(lesson, receipt)])
            ledger.contacts.add(_readable_contacts(directory))
            head = ledger.head
            head.spam, head.ham = max(head.spam, old.spam), max(head.ham, old.ham)
            head.adopted = whole and (old.adopted or not state)
            head.trained_at, head.position = old.trained_at, old.position
            journal.checkpoint(ledger, images if whole else engines.blank_images(old.recipe))
            ledger.commit()
        move_in(staging, directory)
    return Damage.REPAIRED if whole else Damage.MODEL_LOST
