"""Releasing a held message: delivered once, removed only then, and learned as good mail."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from crmpy import history
from crmpy.database.files import make_subfolder, remove, replace_file, sync
from crmpy.database.lesson import Lesson
from crmpy.engines import has_layers
from crmpy.errors import CrmpyError, InputError, UnavailableError, describe
from crmpy.filter import Filter
from crmpy.mail.splice import with_verdict, without_headers, without_verdict
from crmpy.quarantine.held import Held, Quarantine
from crmpy.quarantine.sending import send
from crmpy.quarantine.site import Site
from crmpy.quarantine.storing import (
    RECIPIENT_FIELD,
    RELEASE_SECONDS,
    SENDER_FIELD,
    release_mark,
    with_envelope,
)
from crmpy.verdict import GOOD, RULE_PR, Verdict


@dataclass
class Release:
    """What came of one. The message is still held for those in `refused`, which has the reasons."""

    delivered: list[str]
    refused: dict[str, str]
    identity: bytes
    # Each layer that learned it (None is the shared model), with the label that it had there.
    trained: dict[str | None, bool | None] = field(default_factory=dict)
    training_problem: str = ""


def layers_for(shared: Filter, per_user: bool, users: Iterable[str]) -> list[Filter]:
    """Where these users' training goes. It is the shared model for one who can have no layer."""
    shared.totals()  # Fails if the database has gone, where training would make a new one.
    layers = {}
    for user in users if per_user and has_layers(shared.settings.recipe) else ():
        with suppress(InputError):
            layer = shared.for_user(user)
            layers[layer.user] = layer
    return list(layers.values()) or [shared]


def release(shared: Filter, site: Site, name: str) -> Release:
    """It raises, having changed nothing, if nobody got the message."""
    quarantine = Quarantine(site.quarantine)
    # A second release of the same message waits here, and then does not find it.
    with quarantine.lock():
        held = quarantine.find(name)
        stored = held.read()
        refused = _deliver(site, held, stored, shared.settings.spam_headers)
        if refused:
            bare = without_headers(without_headers(stored, SENDER_FIELD), RECIPIENT_FIELD)
            replace_file(held.path, with_envelope(bare, held.envelope_sender, list(refused)))
            os.utime(held.path, (held.time, held.time))
        else:
            remove(held.path)
            sync(os.path.dirname(held.path))
    lesson = Lesson(without_verdict(stored), False)
    done = Release([it for it in held.recipients if it not in refused], refused, lesson.identity)
    outcome = "partly-released" if refused else "released"
    history.note_outcome(shared.directory, lesson.identity, held.id, outcome)
    try:
        for layer in layers_for(shared, site.per_user, done.delivered):
            before = layer.label_of(lesson.identity)
            layer.submit([lesson])
            done.trained[layer.user] = before
    except (CrmpyError, OSError) as error:
        done.training_problem = describe(error)
    return done


def _deliver(site: Site, held: Held, stored: bytes, spam_headers: bool) -> dict[str, str]:
    if not held.recipients:
        raise InputError(f"{held.id} has no {RECIPIENT_FIELD.decode()} to say whose it is")
    # Else it would be delivered and stay, to be delivered again.
    if not os.access(folder := os.path.dirname(held.path), os.W_OK):
        raise UnavailableError(f"{folder}: no permission to remove mail from it")
    # A spam verdict would have a Sieve rule file it in Junk.
    message = with_verdict(stored, Verdict(GOOD, RULE_PR), spam_headers)
    mark = release_mark(site.quarantine, message)
    make_subfolder(os.path.dirname(mark))
    _drop_old_marks(os.path.dirname(mark))
    marked_before = os.path.exists(mark)
    replace_file(mark, b"")
    try:
        refused = send(site, message, held.envelope_sender, held.recipients)
        if refused.keys() == set(held.recipients):
            raise UnavailableError(f"the next hop refused it: {next(iter(refused.values()))}")
    except (CrmpyError, OSError) as error:
        if not marked_before:
            remove(mark)
        raise UnavailableError(f"{describe(error)}; the message stays in the quarantine") from None
    return refused


def _drop_old_marks(folder: str) -> None:
    for entry in os.scandir(folder):
        if time.time() - entry.stat().st_mtime > RELEASE_SECONDS:
            remove(entry.path)
