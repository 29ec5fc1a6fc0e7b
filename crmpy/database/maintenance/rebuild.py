"""`crmpy rebuild`: repairing damage, or else learning the kept mail again, under any recipe.

Only one directory is locked at a time. Readers carry on throughout, and so does everyone else's
training.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from crmpy import engines
from crmpy.database import configuration
from crmpy.database.files import write_lock
from crmpy.database.ledger import recovery
from crmpy.database.ledger.file_policy import policy_for
from crmpy.database.ledger.ledger import DamagedLedger, Ledger, ledger_head, ledger_in
from crmpy.database.location import has_ledger, no_database, user_directory, users
from crmpy.database.maintenance.repair import Damage, repair
from crmpy.database.model import SharedModel, in_todays_format, map_found
from crmpy.database.read.committed import CommittedFiles
from crmpy.database.site import reporting
from crmpy.database.state import read_state
from crmpy.database.write import creation
from crmpy.database.write.guard import TrainingGuard, guarded
from crmpy.database.write.layers import each_locked
from crmpy.database.write.old_files import OldFiles
from crmpy.database.write.relearning import Progress, RebuildResult, RelearnOptions, relearn
from crmpy.errors import InputError
from crmpy.mail.stores.skips import OnSkip
from crmpy.settings import Recipe, Settings

# The share of a class that may be lost unasked: little, and the oldest mail at that.
LOSS_ALLOWED = 1 / 20

# Given a directory, its settings, what it lies over, and where a repair keeps what it replaces.
Relearn = Callable[[str, Settings, SharedModel | None, OldFiles | None], RebuildResult]


def rebuild(
    root: str,
    choices: dict[str, Any],
    user: str | None = None,
    progress: Progress = iter,
    force: bool = False,
    cores: int = 1,
    on_skip: OnSkip | None = None,
) -> list[RebuildResult]:
    """Rebuild the database and every layer, or one user's layer.

    Damage is repaired first. If there was any, and no other recipe was asked for, that is all.
    With `on_skip`, learning is guarded.
    """
    if not os.path.isdir(root):
        raise no_database(root)
    if user and not has_ledger(user_directory(root, user)):
        raise InputError(f"{user} has trained nothing in {root}")

    def relearned(
        directory: str, settings: Settings, below: SharedModel | None, kept: OldFiles | None = None
    ) -> RebuildResult:
        def work(guard: TrainingGuard) -> RebuildResult:
            options = RelearnOptions(progress, cores, guard)
            with _recovered(directory, settings, below) as ledger:
                return relearn(directory, ledger, settings, below, kept, options)

        return guarded(work, on_skip)

    repaired = [] if user else _repair_shared(root, relearned)
    shared = _shared_model(root)
    old = shared.settings.recipe
    recipe = old if user else _asked_for(root, old, choices)
    if engines.has_layers(old):
        for _, directory in each_locked(root, [user] if user else users(root)):
            repaired += _repair(directory, shared.layer_settings(), shared, relearned)
    if repaired and recipe == old:
        reporting.republish_reports(root)
        return repaired

    def layers() -> list[str]:
        return [user] if user else users(root) if engines.has_layers(recipe) else []

    if not force:
        _refuse_loss([user_directory(root, it) for it in layers()] + [root] * (not user), recipe)
    results = []
    if not user:
        with write_lock(root):
            settings = configuration.load_settings(root, recipe, overrule=True)
            results.append(relearned(root, settings, None))
            creation.cache_settings(root)
    for name, directory in each_locked(root, layers()):
        shared = _shared_model(root)
        results.append(relearned(directory, shared.layer_settings(), shared))
        with Ledger(directory) as ledger:
            reporting.publish_reports(root, name, ledger)
    return repaired + results


def _shared_model(root: str) -> SharedModel:
    if not (files := CommittedFiles(root)).head:
        raise no_database(root)
    settings = configuration.load_settings(root, files.head.recipe, overrule=True)
    return SharedModel(root, settings, in_todays_format(root, settings, files.images))


def _asked_for(root: str, old: Recipe, choices: dict[str, Any]) -> Recipe:
    """The recipe with what was edited in crmpy.toml, and then what the command line says."""
    named = configuration.named_recipe(root)
    edited = {key: value for key, value in named.items() if value != getattr(old, key)}
    return old.replace(**edited).replace(**choices)


def _repair_shared(root: str, relearned: Relearn) -> list[RebuildResult]:
    with write_lock(root):
        state = read_state(root)
        recipe = state.head.recipe if state else _recorded_or_named(root)
        if not (state or has_ledger(root) or map_found(root, recipe)):
            raise no_database(root)
        settings = configuration.load_settings(root, recipe, overrule=True)
        return _repair(root, settings, None, relearned)


def _recorded_or_named(root: str) -> Recipe:
    with suppress(DamagedLedger):
        if head := ledger_head(root):
            return head.recipe
    return configuration.load_settings(root).recipe


def _repair(
    directory: str, settings: Settings, shared: SharedModel | None, relearned: Relearn
) -> list[RebuildResult]:
    """Leaves a whole, recovered ledger. The result is empty if there was no damage."""
    old_files = OldFiles(directory)
    damage = repair(directory, settings.recipe, old_files)
    if damage == Damage.MODEL_LOST:
        return [relearned(directory, settings, shared, old_files)]
    with _recovered(directory, settings, shared) as ledger:
        head = ledger.head
    if damage == Damage.NONE:
        return []
    return [RebuildResult(directory, head.recipe, head.spam, head.ham, old_files.path, True)]


@contextmanager
def _recovered(directory: str, settings: Settings, shared: SharedModel | None) -> Iterator[Ledger]:
    with Ledger(directory, create=True) as ledger:
        if ledger.blank:
            creation.begin(directory, ledger, settings.recipe, layer=bool(shared))
        recovery.recover(directory, ledger)
        yield ledger


def _refuse_loss(directories: list[str], recipe: Recipe) -> None:
    losses = [f"{it}: {loss}" for it in reversed(directories) if (loss := _loss(it, recipe))]
    if losses:
        others = f" (as would {len(losses) - 1:,} more of its layers)" * (len(losses) > 1)
        raise InputError(f"{losses[0]}{others}; to go ahead all the same, add --force")


def _loss(directory: str, recipe: Recipe) -> str | None:
    """What a rebuild would throw away here, if that is too much."""
    with ledger_in(directory) as ledger:
        if not ledger:
            return None
        head = ledger.head
        if policy_for(head.recipe).are_left_behind(head, recipe):
            return None  # The old files are kept.
        spam, ham = ledger.messages.not_kept(True), ledger.messages.not_kept(False)
    if spam > LOSS_ALLOWED * head.spam or ham > LOSS_ALLOWED * head.ham:
        return (
            f"a rebuild would lose {spam:,} of {head.spam:,} spam and {ham:,} of {head.ham:,} "
            "ham, whose text is no longer kept"
        )
    if head.adopted:
        return "a rebuild would lose whatever its files learned from mail that is not kept here"
    return None
