"""Finding damage in one directory's ledger and files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from crmpy import engines
from crmpy.database.files import map_file
from crmpy.database.ledger import recovery
from crmpy.database.ledger.file_policy import DAMAGED, OUTSIDE
from crmpy.database.ledger.ledger import Ledger
from crmpy.settings import Recipe

if TYPE_CHECKING:
    from crmpy.engines.interface import Images


def scan_faults(recipe: Recipe, images: Images) -> list[str]:
    """No digest covers what other programs may write, so such files get a scan as well."""
    return engines.engine_for(recipe).faults(recipe, images)


def thorough_survey(directory: str, ledger: Ledger) -> dict[str, str]:
    conditions = recovery.survey(directory, ledger)
    for name in [name for name in conditions if conditions[name] == OUTSIDE]:
        image = map_file(os.path.join(directory, name))
        if scan_faults(ledger.head.recipe, dict.fromkeys(conditions, image)):
            conditions[name] = DAMAGED
    return conditions


def ledger_faults(ledger: Ledger) -> list[str]:
    if faults := ledger.faults():
        return faults
    for name in ledger.head.files:
        ledger.image(name)
    unreadable = sum(entry.message is None for entry in ledger.messages.kept())
    return [f"{unreadable} of its messages are damaged"] if unreadable else []
