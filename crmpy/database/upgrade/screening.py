"""Keeping an upgrade from mail that an older release learned, but that breaks today's reader.

Any delivery may start the upgrade, so without this, one kept message could stop them all.
"""

import logging
from contextlib import closing

from crmpy import engines
from crmpy.batches import usable_cores
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.lesson import Lesson
from crmpy.database.upgrade.older_copies import bare_message
from crmpy.guard.isolation import Failure, isolated
from crmpy.settings import Settings


def set_aside_harmful_mail(ledger: Ledger, settings: Settings) -> None:
    """Read the kept mail in children. What they die of counts as not kept, in this transaction."""
    model = engines.open_model(settings, engines.blank_images(settings.recipe))

    def read(kept: list[tuple[int, bytes]]) -> list[int]:
        lessons = (Lesson(bare_message(text), None, v1_bytes=text) for _, text in kept)
        return [len(model.extract(lesson.message)) for lesson in lessons]

    kept = ((entry.id, entry.message) for entry in ledger.messages.kept() if entry.message)
    with closing(isolated(read, kept, lambda it: len(it[1]), usable_cores())) as results:
        for (row, _), result in results:
            if isinstance(result, Failure):
                ledger.messages.set_aside.add(row)
                logging.getLogger("crmpy").warning(
                    "%s: the upgrade passed over a kept message, as %s; crmpy rebuild names it",
                    ledger.path,
                    result.reason,
                )
