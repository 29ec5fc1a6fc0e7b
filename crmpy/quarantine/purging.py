"""Deleting held mail for good."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from crmpy import history
from crmpy.history.outcomes import PURGED
from crmpy.quarantine import index
from crmpy.quarantine.files import Held, NotHeld
from crmpy.quarantine.held import Quarantine, remove_recipients
from crmpy.quarantine.passes import expire_passes
from crmpy.quarantine.selection import Wanted


@dataclass
class Purged:
    count: int = 0
    # Of those, how many are still held for other recipients.
    shared: int = 0


def choose(
    quarantine: Quarantine, ids: Sequence[str] = (), user: str = "", before: float = math.inf
) -> tuple[list[Held], int]:
    """The messages that meet all that is given, and how many others that do are not ours.

    A file without our envelope was not held by crmpy: the Maildir may be somebody's mailbox.
    """
    if ids:
        found = [quarantine.find(it, user) for it in dict.fromkeys(ids)]
    else:
        found = quarantine.messages(Wanted(user))
    old = [it for it in found if _arrival(it) < before]
    chosen = [it for it in old if it.recipients]
    return chosen, len(old) - len(chosen)


def _arrival(held: Held) -> float:
    try:
        return os.stat(held.path).st_mtime
    except FileNotFoundError:
        return held.time


def purge(quarantine: Quarantine, chosen: Sequence[Held]) -> Purged:
    """Delete each for the recipients that it shows. What has gone meanwhile is not counted."""
    done, deleted = Purged(), []
    with quarantine.indexed(catch_up=False) as sql:
        for held in chosen:
            with suppress(NotHeld):
                if remove_recipients(held.path, held.recipients):
                    index.refresh(sql, quarantine.maildir, held.path)
                    history.note_outcome(quarantine.directory, [held.id], PURGED, held.recipients)
                    done.shared += 1
                else:
                    deleted.append(held.id)
                done.count += 1
        index.drop(sql, deleted)
    history.note_outcome(quarantine.directory, deleted, PURGED)
    expire_passes(quarantine.maildir)
    return done
