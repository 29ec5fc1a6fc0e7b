"""Bringing the mapped files and the ledger back into agreement."""

from __future__ import annotations

import os

from crmpy.database import configuration
from crmpy.database.files import map_file, replace_file, sync
from crmpy.database.ledger import journal
from crmpy.database.ledger.file_policy import CURRENT, DAMAGED, OUTSIDE, STALE, policy_for
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.ledger.patch import digest
from crmpy.database.state import PUBLISHING, SYNCED, Head, StateFile, read_state, write_state
from crmpy.settings import toml

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Images


def survey(directory: str, ledger: Ledger) -> dict[str, str]:
    """Each file's condition."""
    state = read_state(directory)
    synced = bool(state and state.phase == SYNCED and state.head.sequence == ledger.head.sequence)
    return {name: _condition(directory, ledger, name, synced) for name in ledger.head.files}


def _condition(directory: str, ledger: Ledger, name: str, synced: bool) -> str:
    size, committed = ledger.head.files[name]
    path = os.path.join(directory, name)
    if not os.path.exists(path):
        return DAMAGED if synced else STALE
    image = map_file(path)
    found = digest(image)
    if (len(image), found) == (size, committed):
        return CURRENT
    if ledger.head.replacing or (len(image) == size and ledger.once_had(name, found)):
        return STALE
    return policy_for(ledger.head.recipe).condition(ledger, name, image, synced)


def committed_images(directory: str, ledger: Ledger, conditions: dict[str, str]) -> Images:
    """The model as it should be, without writing anything."""
    images = {}
    for name, condition in conditions.items():
        path = os.path.join(directory, name)
        if condition == DAMAGED:
            policy_for(ledger.head.recipe).check_may_rewrite(path)
        images[name] = map_file(path) if condition in (CURRENT, OUTSIDE) else ledger.image(name)
    return images


def recover(directory: str, ledger: Ledger) -> StateFile:
    """Make the files match the ledger, or the ledger take in outside writes. Hold the lock."""
    conditions = survey(directory, ledger)
    images = committed_images(directory, ledger, conditions)
    rewrite = {name: images[name] for name in images if conditions[name] in (STALE, DAMAGED)}
    if rewrite or ledger.head.replacing:
        install(directory, ledger, rewrite)
    if OUTSIDE in conditions.values():
        adopt(ledger, images)
    state = read_state(directory)
    # If nothing changed, keep the state: a new one costs syncs, and makes readers reopen.
    if (
        state
        and state.phase == SYNCED
        and state.head == ledger.head
        and not state.touched(directory)
    ):
        return state
    return sync_model(directory, ledger.head)


def adopt(ledger: Ledger, images: Images) -> None:
    journal.checkpoint(ledger, images)
    ledger.head.adopted = True
    ledger.commit()


def commit_model(ledger: Ledger, images: Images) -> None:
    """Commit whole new images. From that moment a crash leaves `install` to `recover`."""
    journal.checkpoint(ledger, images)
    ledger.head.replacing = True
    ledger.commit()


def replace_model(directory: str, ledger: Ledger, images: Images) -> None:
    commit_model(ledger, images)
    install(directory, ledger, images)


def install(directory: str, ledger: Ledger, images: Images) -> None:
    """Put whole files in place and, for a new model, name its recipe in crmpy.toml."""
    write_state(directory, PUBLISHING, ledger.head)
    for name, image in images.items():
        replace_file(os.path.join(directory, name), image)
    if ledger.head.replacing:
        if not ledger.head.layer:
            name_recipe(directory, ledger.head)
        ledger.head.replacing = False
        ledger.commit()


def sync_model(directory: str, head: Head) -> StateFile:
    for name in head.files:
        sync(os.path.join(directory, name))
    return write_state(directory, SYNCED, head)


def name_recipe(directory: str, head: Head) -> None:
    if configuration.names_recipe(directory, head.recipe):
        return
    text = configuration.read_or_empty(directory, toml.FILE_NAME).decode("utf-8-sig")
    text = toml.with_recipe(text, head.recipe, new_database=head.sequence <= 1)
    replace_file(os.path.join(directory, toml.FILE_NAME), text.encode())
