"""Checking a whole database, with its users' layers."""

import os

from crmpy.database.files import write_lock
from crmpy.database.ledger.file_policy import DAMAGED
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.location import has_ledger, no_database, user_directory, users
from crmpy.database.maintenance.damage import ledger_faults, scan_faults, thorough_survey
from crmpy.database.read.reader import Reader
from crmpy.errors import DatabaseError, describe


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


def _problems(directory: str) -> list[str]:
    if not has_ledger(directory):
        return []
    try:
        with write_lock(directory), Ledger(directory) as ledger:
            if ledger.blank:
                return []
            problems = [f"{ledger.path}: {fault}" for fault in ledger_faults(ledger)]
            for name, condition in thorough_survey(directory, ledger).items():
                if condition == DAMAGED:
                    problems.append(f"{os.path.join(directory, name)}: {condition}")
            return problems
    except DatabaseError as error:
        return [describe(error)]
