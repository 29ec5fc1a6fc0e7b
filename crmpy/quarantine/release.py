"""Releasing a held message: delivered once, removed only then, and learned as good mail."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from crmpy import history
from crmpy.database.lesson import Lesson
from crmpy.database.write.guard import refuse
from crmpy.errors import CrmpyError, InputError, UnavailableError, describe
from crmpy.filter import Filter
from crmpy.history.outcomes import PARTLY_RELEASED, RELEASE_REASON, RELEASED
from crmpy.mail.splice import without_verdict
from crmpy.quarantine.claims import claim
from crmpy.quarantine.files import Held, NotHeld
from crmpy.quarantine.held import Quarantine
from crmpy.quarantine.passes import expire_passes
from crmpy.quarantine.release_settings import ReleaseSettings
from crmpy.quarantine.sending import send_with_pass
from crmpy.quarantine.storing import RECIPIENT_FIELD


@dataclass
class Release:
    """What came of one. The message is still held for those in `refused`, which has the reasons."""

    delivered: list[str]
    refused: dict[str, str]
    training_problem: str = ""


def layers_for(shared: Filter, per_user: bool, users: Iterable[str]) -> list[Filter]:
    """Where these users' training goes. It is the shared model if none can have a layer."""
    taught = (shared.taught_by(it, own_layer=per_user) for it in list(users) or [""])
    layers = {it.user: it for it in taught}
    return [it for it in layers.values() if it.user] or [layers[None]]


def release(
    shared: Filter, settings: ReleaseSettings, held_id: str, user: str = "", train: bool = True
) -> Release:
    """With a user, it stays held for the others. If nobody got it, this raises."""
    quarantine = Quarantine(settings.quarantine, shared.directory)
    with claim(quarantine, held_id, user) as (held, stored):
        refused = _deliver(shared, settings, held, stored)
        delivered = [it for it in held.recipients if it not in refused]
        remains = False
        with suppress(NotHeld):  # It was purged while it was being sent.
            remains = quarantine.take_out(held_id, delivered)
    history.note_outcome(shared.directory, [held_id], PARTLY_RELEASED if remains else RELEASED)
    done, lesson = Release(delivered, refused), Lesson(without_verdict(stored), False)
    try:
        for layer in layers_for(shared, settings.per_user, delivered) if train else ():
            layer.submit([lesson], on_skip=refuse)
    except (CrmpyError, OSError) as error:
        done.training_problem = describe(error)
    return done


def _deliver(
    shared: Filter, settings: ReleaseSettings, held: Held, stored: bytes
) -> dict[str, str]:
    if not held.recipients:
        raise InputError(f"{held.id} has no {RECIPIENT_FIELD.decode()} to say whose it is")
    # Without this right it would be delivered and stay, to be delivered again.
    if not os.access(folder := os.path.dirname(held.path), os.W_OK):
        raise UnavailableError(f"{folder}: no permission to remove mail from it")
    try:
        expire_passes(settings.quarantine)
        envelope = held.envelope_sender, held.recipients
        refused = send_with_pass(shared, settings, stored, *envelope, RELEASE_REASON)
        if refused.keys() == set(held.recipients):
            raise UnavailableError(f"the next hop refused it: {next(iter(refused.values()))}")
    except (CrmpyError, OSError) as error:
        raise UnavailableError(f"{describe(error)}; the message stays in the quarantine") from None
    return refused
