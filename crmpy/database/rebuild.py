"""Learning the ledger's mail again, under the same recipe or another."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import starmap
from typing import TYPE_CHECKING, Any

from crmpy import engines
from crmpy.crm114.config.reaver_cache import trained_mail
from crmpy.database import configuration, creation, journal, recovery
from crmpy.database.files import remove, write_lock
from crmpy.database.ledger import Ledger
from crmpy.database.lesson import Lesson
from crmpy.database.location import has_ledger, no_database, user_directory, users
from crmpy.database.model import layer_recipe, map_images, open_model, with_recipe
from crmpy.database.repair import OldFiles, repair
from crmpy.database.state import read_state
from crmpy.database.trainer import teach
from crmpy.errors import DatabaseError, InputError
from crmpy.settings import Recipe, Settings, toml

if TYPE_CHECKING:
    from crmpy.engines.interface import Images, Model

Progress = Callable[[Iterable[Any]], Iterable[Any]]


@dataclass
class Rebuilt:
    """What became of the database, or of one user's layer."""

    directory: str
    recipe: Recipe
    only_mended: bool = False
    spam: int = 0
    ham: int = 0
    lost: int = 0  # Trained messages that the ledger no longer held.
    lost_outside_training: bool = False
    old_files: str | None = None


def rebuild(
    root: str, choices: dict[str, Any], user: str | None = None, progress: Progress = iter
) -> list[Rebuilt]:
    """Rebuild the database and every layer, or one user's layer. Readers carry on meanwhile.

    Damage is mended first. If that leaves the model whole and nothing else was asked, that is all.
    """
    if not os.path.isdir(root):
        raise no_database(root)
    if user and not has_ledger(user_directory(root, user)):
        raise InputError(f"{user} has trained nothing in {root}")
    with write_lock(root):
        results = [] if user else [_rebuild_shared(root, choices, progress)]
        with Ledger(root) as ledger:
            recovery.recover(root, ledger)
            head = ledger.head
        settings = configuration.load_settings(root, head.recipe)
        for name in [user] if user else users(root) if engines.has_layers(head.recipe) else []:
            directory = user_directory(root, name)
            theirs = with_recipe(settings, layer_recipe(head.recipe))
            with write_lock(directory):
                old_files = OldFiles(directory)
                mended = repair(directory, theirs.recipe, old_files)
                job = _Job(directory, theirs, old_files, progress)
                results.append(job.run(mended, map_images(root, head.files)))
    return results


def _rebuild_shared(root: str, choices: dict[str, Any], progress: Progress) -> Rebuilt:
    old_files = OldFiles(root)
    if not has_ledger(root):
        recipe = configuration.load_settings(root).recipe
        if not any(os.path.exists(os.path.join(root, n)) for n in engines.file_names(recipe)):
            raise no_database(root)
        with Ledger(root, create=True) as ledger:
            creation.begin(root, ledger, recipe)
    state = read_state(root)
    mended = repair(
        root, state.head.recipe if state else configuration.load_settings(root).recipe, old_files
    )
    with Ledger(root) as ledger:
        if ledger.blank:
            creation.begin(root, ledger, configuration.load_settings(root).recipe)
        old = ledger.head.recipe
        edited = {} if ledger.head.replacing else configuration.named_recipe(root)
    new = old.replace(**{key: edited[key] for key in edited if edited[key] != getattr(old, key)})
    settings = configuration.load_settings(root, new.replace(**choices), insist=True)
    result = _Job(root, settings, old_files, progress).run(mended, None)
    creation.cache_settings(root)
    return result


@dataclass
class _Job:
    directory: str
    settings: Settings
    old_files: OldFiles
    progress: Progress

    def run(self, mended: bool, shared: Images | None) -> Rebuilt:
        recipe = self.settings.recipe
        with Ledger(self.directory) as ledger:
            if ledger.blank:
                creation.begin(self.directory, ledger, recipe, layer=True)
            recovery.recover(self.directory, ledger)
            head = ledger.head
            result = Rebuilt(self.directory, recipe, only_mended=mended and head.recipe == recipe)
            if not result.only_mended:
                images = engines.blank_images(recipe)
                self._relearn(
                    ledger, open_model(self.directory, self.settings, images, shared), result
                )
                self._swap(ledger, images, result)
        result.spam, result.ham = head.spam, head.ham
        result.old_files = result.old_files or self.old_files.path
        return result

    def _relearn(self, ledger: Ledger, model: Model, result: Rebuilt) -> None:
        head = ledger.head
        trained = head.spam + head.ham
        receipts = {
            entry.id: model.learn(entry.message, entry.spam)
            for entry in self.progress(ledger.kept_entries())
            if entry.message is not None
        }
        ledger.renew(receipts)
        result.lost, result.lost_outside_training = trained - len(receipts), head.adopted
        if head.adopted:
            for lesson in self.progress(starmap(Lesson, trained_mail(self.directory))):
                if ledger.label(lesson.identity) is None:
                    teach(model, ledger, [lesson])
            if not head.spam + head.ham:
                raise DatabaseError(
                    f"{self.directory}: a rebuild would lose all training, as no trained mail is "
                    "kept here; give it some with crmpy train first"
                )
        ledger.evict(self.settings.ledger_megabytes << 20)

    def _swap(self, ledger: Ledger, images: Images, result: Rebuilt) -> None:
        head = ledger.head
        retired = head.files.keys() - images.keys()
        if retired and head.adopted and engines.has_outside_writers(head.recipe):
            # Left where CRM114 looks for them, so that going back takes no work.
            result.old_files, retired = self.directory, set()
        elif result.lost or head.adopted:
            for name in (*head.files, toml.FILE_NAME):
                self.old_files.keep(name)
        for name in images.keys() - head.files.keys():
            self.old_files.keep(name)
        journal.checkpoint(ledger, images)
        head.made_with, head.adopted, head.replacing = vars(self.settings.recipe), False, True
        ledger.commit()
        recovery.install(self.directory, ledger, images)
        recovery.settle(self.directory, head)
        for name in retired:
            remove(os.path.join(self.directory, name))
