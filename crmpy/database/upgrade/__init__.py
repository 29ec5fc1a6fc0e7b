"""Carrying a database that an older release wrote to today's format, with nothing lost.

All of it is one transaction of the ledger, so a kill or a full disk leaves the old database or
the new. A new format adds its tables to `schema.py` and any other step to `upgrade_ledger`. The
engine carries its own files over.
"""

from __future__ import annotations

from collections.abc import Iterator

from crmpy import engines
from crmpy.database.ledger import recovery
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.model import SharedModel, map_images, naming_files_in
from crmpy.database.site import reporting
from crmpy.database.state import FORMAT, Head
from crmpy.database.upgrade.older_copies import reidentify_kept_mail
from crmpy.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Images


def is_outdated(head: Head, images: Images) -> bool:
    return head.format < FORMAT or has_old_model(head, images)


def has_old_model(head: Head, images: Images) -> bool:
    return not engines.engine_for(head.recipe).is_current(head.recipe, images)


def keeps_all_mail(ledger: Ledger) -> bool:
    """Whether learning the kept mail again, which gives the best model, would lose nothing."""
    messages = ledger.messages
    if ledger.head.adopted or messages.not_kept(True) or messages.not_kept(False):
        return False
    return all(entry.message is not None for entry in messages.kept())


def upgrade_ledger(ledger: Ledger) -> None:
    """Take the steps up to today's format, uncommitted."""
    was = ledger.head.format
    for number in range(was + 1, FORMAT + 1):
        ledger.take_format(number)
    if was < 3:
        reidentify_kept_mail(ledger)


def upgrade(directory: str, ledger: Ledger, settings: Settings, shared: SharedModel | None) -> None:
    """Hold the write lock, and recover first. `shared` is what a layer lies over."""
    images = map_images(directory, ledger.head.files)
    upgrade_ledger(ledger)
    if shared:
        ledger.reports.clear()
        reporting.report_spam(ledger, shared)
    if has_old_model(ledger.head, images):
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

    below = shared.images if shared else None
    engine = engines.engine_for(settings.recipe)
    images, receipts = engine.upgrade(settings, old, below, kept())
    messages.set_receipts(dict(zip(rows, receipts, strict=True)))
    engines.open_model(settings, images, below).remember_contacts(ledger.contacts.all())
    return images
