"""Carrying a database that an older release wrote to today's format, with nothing lost.

All of it is one transaction of the ledger, so a kill or a full disk leaves the old database or
the new. A new format adds its tables to `schema.py` and a module to STEPS. The engine carries its
own files over.
"""

from __future__ import annotations

from collections.abc import Iterator

from crmpy import engines
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.model import SharedModel, map_images, naming_files_in
from crmpy.database.site import reporting
from crmpy.database.state import FORMAT, Head
from crmpy.database.upgrade import format_2
from crmpy.database.write import recovery
from crmpy.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Images

STEPS = {2: format_2.step}


def is_outdated(head: Head, images: Images) -> bool:
    recipe = head.recipe
    return head.format < FORMAT or not engines.engine_for(recipe).is_current(recipe, images)


def upgrade_ledger(ledger: Ledger) -> None:
    """Take the steps up to today's format, uncommitted."""
    for number in range(ledger.head.format + 1, FORMAT + 1):
        ledger.take_format(number)
        STEPS[number](ledger)


def upgrade(directory: str, ledger: Ledger, settings: Settings, shared: SharedModel | None) -> None:
    """Hold the write lock, and recover first. `shared` is what a layer lies over."""
    images = map_images(directory, ledger.head.files)
    upgrade_ledger(ledger)
    if shared:
        ledger.reports.clear()
        reporting.report_spam(ledger, shared)
    if is_outdated(ledger.head, images):
        with naming_files_in(directory):
            images = _upgrade_model(ledger, settings, images, shared)
        recovery.replace_model(directory, ledger, images)
    else:
        ledger.commit()


def _upgrade_model(
    ledger: Ledger, settings: Settings, old: Images, shared: SharedModel | None
) -> Images:
    messages, rows = ledger.messages, []

    def kept() -> Iterator[tuple[bytes, bool, int]]:
        for entry in messages.kept():
            if entry.message is not None:
                rows.append(entry.id)
                yield entry.message, entry.spam, entry.receipt

    complete = not (ledger.head.adopted or messages.not_kept(True) or messages.not_kept(False))
    # One damaged message is training that only the old files still hold.
    complete = complete and all(entry.message is not None for entry in messages.kept())
    images, receipts = engines.engine_for(settings.recipe).upgrade(
        settings, old, shared.images if shared else None, kept(), complete
    )
    messages.set_receipts(dict(zip(rows, receipts, strict=True)))
    return images
