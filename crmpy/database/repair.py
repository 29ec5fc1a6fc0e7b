"""Mending damage with what is still whole: the ledger from the files, or the files from it."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from crmpy import engines
from crmpy.database import journal, recovery
from crmpy.database.check import ledger_faults, thorough_survey
from crmpy.database.files import make_subfolder, map_file, replace_file
from crmpy.database.ledger import DamagedLedger, Ledger, TrainedMessage
from crmpy.database.lesson import Lesson
from crmpy.database.location import LEDGER
from crmpy.database.model import map_images
from crmpy.database.patch import digest
from crmpy.database.restore import move_in, scratch
from crmpy.database.state import Head, read_state
from crmpy.settings import Recipe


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


def repair(directory: str, recipe: Recipe, old_files: OldFiles) -> bool:
    """Whether there was damage and the model came through it. If not, it may be blank now.

    `recipe` stands in if no record of the model's own is left.
    """
    try:
        with Ledger(directory) as ledger:
            if ledger.blank:
                return False
            if not ledger_faults(ledger):
                return _repair_files(directory, ledger, old_files)
    except DamagedLedger:
        pass
    return _repair_ledger(directory, recipe, old_files)


def _repair_files(directory: str, ledger: Ledger, old_files: OldFiles) -> bool:
    conditions = thorough_survey(directory, ledger)
    damaged = [name for name in conditions if conditions[name] == recovery.DAMAGED]
    for name in damaged:
        if engines.has_outside_writers(ledger.head.recipe):
            old_files.keep(name)
        replace_file(os.path.join(directory, name), ledger.image(name))
    return bool(damaged)


def _salvage(directory: str) -> Iterator[TrainedMessage]:
    with suppress(DamagedLedger), Ledger(directory) as ledger:
        yield from ledger.kept_entries()


def _repair_ledger(directory: str, recipe: Recipe, old_files: OldFiles) -> bool:
    """Start a new ledger with the mail that can still be read, on the files if they are whole."""
    state = read_state(directory)
    old = state.head if state else Head(made_with=vars(recipe), files={})
    names = engines.file_names(old.recipe)
    whole = all(os.path.exists(os.path.join(directory, name)) for name in names)
    images = map_images(directory, names) if whole else {}
    if whole and state and not engines.has_outside_writers(old.recipe):
        whole = all(digest(images[name]) == old.files[name][1] for name in names)
    for name in (LEDGER, *(() if whole else names)):
        old_files.keep(name)
    with scratch(directory) as staging:
        with Ledger(staging, create=True) as ledger:
            ledger.start(Head(made_with=old.made_with, files={}, layer=old.layer))
            for entry in _salvage(directory):
                if entry.message is not None and ledger.label(entry.identity) is None:
                    ledger.add([(Lesson(entry.message, entry.spam, entry.identity), entry.receipt)])
            head = ledger.head
            head.spam, head.ham = max(head.spam, old.spam), max(head.ham, old.ham)
            head.adopted = whole and (old.adopted or not state)
            head.trained_at, head.position = old.trained_at, old.position
            journal.checkpoint(ledger, images if whole else engines.blank_images(old.recipe))
            ledger.commit()
        move_in(staging, directory)
    return whole
