"""Finding damage, without changing anything."""

import os

from crmpy.database import recovery
from crmpy.database.files import write_lock
from crmpy.database.ledger import Ledger
from crmpy.database.location import has_ledger, no_database, user_directory, users
from crmpy.database.reader import Reader
from crmpy.errors import DatabaseError, describe


def check(root: str, user: str | None = None) -> list[str]:
    """What is wrong with the database and its users' layers, or with one user's.

    What a crash left behind is not damage: the next use mends it.
    """
    if not os.path.isdir(root):
        raise no_database(root)
    names = [user] if user else [None, *users(root)]
    problems = [line for name in names for line in _problems(user_directory(root, name))]
    if not problems:
        Reader(root).consult(user, lambda opened: opened.model.fullness())
    return problems


def _problems(directory: str) -> list[str]:
    if not has_ledger(directory):
        return []
    try:
        with write_lock(directory), Ledger(directory) as ledger:
            if ledger.blank:
                return []
            problems = [f"{ledger.path}: {fault}" for fault in ledger_faults(ledger)]
            for name, condition in recovery.survey(directory, ledger).items():
                if condition == recovery.DAMAGED:
                    problems.append(f"{os.path.join(directory, name)}: {condition}")
            return problems
    except DatabaseError as error:
        return [describe(error)]


def ledger_faults(ledger: Ledger) -> list[str]:
    if faults := ledger.faults():
        return faults
    for name in ledger.head.files:
        ledger.image(name)
    unreadable = sum(entry.message is None for entry in ledger.kept_entries())
    return [f"{unreadable} of its messages are damaged"] if unreadable else []
