"""Copying a database that is in use."""

import os
import shutil

from crmpy.database.files import make_subfolder, map_file, replace_file, write_lock
from crmpy.database.ledger import Ledger
from crmpy.database.location import USERS, has_ledger, users
from crmpy.database.reader import Reader
from crmpy.errors import InputError


def back_up(root: str, target: str) -> None:
    """Make `target` a database as `root` is now. It appears whole or not at all."""
    target = os.path.abspath(target)
    if os.path.lexists(target):
        raise InputError(f"{target} exists already")
    Reader(root).consult(None, lambda opened: None)
    partial = f"{target}.partial"
    os.mkdir(partial, 0o700)
    try:
        _copy_files(root, partial)
        for name in users(root):
            make_subfolder(os.path.join(partial, USERS))
            make_subfolder(layer := os.path.join(partial, USERS, name))
            _copy_files(os.path.join(root, USERS, name), layer)
        os.rename(partial, target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _copy_files(source: str, target: str) -> None:
    with write_lock(source):
        if has_ledger(source):
            with Ledger(source):  # Rolls back what a crash left half written.
                pass
        for entry in os.scandir(source):
            if entry.is_file():
                replace_file(os.path.join(target, entry.name), map_file(entry.path))
