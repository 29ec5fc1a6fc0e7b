"""Finding damage."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from crmpy import engines
from crmpy.database import recovery
from crmpy.database.files import map_file, write_lock
from crmpy.database.ledger import Ledger
from crmpy.database.location import has_ledger, no_database, user_directory, users
from crmpy.database.reader import Reader
from crmpy.errors import DatabaseError, describe
from crmpy.settings import Recipe

if TYPE_CHECKING:
    from crmpy.engines.interface import Images


def check(root: str, user: str | None = None) -> list[str]:
    """What is wrong with the database and its users' layers, or with one user's.

    What a crash left behind is not damage: this, like any other use, recovers from it.
    """
    if not os.path.isdir(root):
        raise no_database(root)
    names = [user] if user else [None, *users(root)]
    problems = [line for name in names for line in _problems(user_directory(root, name))]
    if not problems:
        faults = Reader(root).consult(user, lambda it: scan_faults(it.settings.recipe, it.images))
        problems = [os.path.join(root, fault) for fault in faults]
    return problems


def scan_faults(recipe: Recipe, images: Images) -> list[str]:
    """No digest covers what other programs may write, so such files get a scan as well."""
    return engines.engine_for(recipe).faults(recipe, images)


def _problems(directory: str) -> list[str]:
    if not has_ledger(directory):
        return []
    try:
        with write_lock(directory), Ledger(directory) as ledger:
            if ledger.blank:
                return []
            problems = [f"{ledger.path}: {fault}" for fault in ledger_faults(ledger)]
            for name, condition in thorough_survey(directory, ledger).items():
                if condition == recovery.DAMAGED:
                    problems.append(f"{os.path.join(directory, name)}: {condition}")
            return problems
    except DatabaseError as error:
        return [describe(error)]


def thorough_survey(directory: str, ledger: Ledger) -> dict[str, str]:
    conditions = recovery.survey(directory, ledger)
    for name in [name for name in conditions if conditions[name] == recovery.OUTSIDE]:
        image = map_file(os.path.join(directory, name))
        if scan_faults(ledger.head.recipe, dict.fromkeys(conditions, image)):
            conditions[name] = recovery.DAMAGED
    return conditions


def ledger_faults(ledger: Ledger) -> list[str]:
    if faults := ledger.faults():
        return faults
    for name in ledger.head.files:
        ledger.image(name)
    unreadable = sum(entry.message is None for entry in ledger.messages.kept())
    return [f"{unreadable} of its messages are damaged"] if unreadable else []
