"""Going through the users' layers, and removing one."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

from crmpy.database import user_rules
from crmpy.database.files import make_subfolder, sync, write_lock
from crmpy.database.location import USERS, user_directory
from crmpy.database.site.reporting import publish_reports
from crmpy.database.state import STATE


def each_locked(root: str, names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each user and their directory, locked in turn. One who was removed meanwhile is skipped."""
    for name in names:
        with ExitStack() as held:
            try:
                held.enter_context(write_lock(directory := user_directory(root, name)))
            except FileNotFoundError:
                continue
            yield name, directory


def remove_layer(root: str, user: str, keep_rules: bool = False) -> bool:
    """Erase a user's folder, and withdraw their reports. False if they had none."""
    folder = os.path.join(root, USERS)
    # No user's name starts with a dot.
    removed = os.path.join(folder, ".removed")
    found = False
    for _, directory in each_locked(root, [user]):
        found = True
        publish_reports(root, user, None)
        with write_lock(folder):
            shutil.rmtree(removed, ignore_errors=True)
            # All at once: model files left without their ledger would be adopted.
            os.rename(directory, removed)
            sync(folder)
            if keep_rules and os.path.exists(rules := os.path.join(removed, user_rules.FILE_NAME)):
                make_subfolder(directory)
                os.rename(rules, os.path.join(directory, user_rules.FILE_NAME))
                sync(directory)
            if os.path.exists(state := os.path.join(removed, STATE)):
                os.truncate(state, 0)  # So readers who have it open notice the removal.
    if os.path.isdir(removed):  # Also after a removal that was cut short.
        with write_lock(folder):
            if os.path.isdir(removed):
                shutil.rmtree(removed)
    return found
