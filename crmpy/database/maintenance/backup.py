"""Copying a database that is in use."""

import os
import shutil

from crmpy.database.files import make_subfolder, map_file, replace_file, sync, write_lock
from crmpy.database.ledger.ledger import ledger_head
from crmpy.database.location import USERS, user_directory, user_folders
from crmpy.database.read.reader import Reader
from crmpy.database.site.reporting import republish_reports
from crmpy.database.write.layers import each_locked
from crmpy.errors import InputError

# Secrets, and where the running server holds mail.
_LEFT_OUT = ("http-token", "http-signed-out", "quarantine.json")
_OF_A_RUNNING_SERVER = ("socket", "servers")
# Without it, a digest that was sent earlier could be learned.
_DIGEST_KEY = "digest/key"


def back_up(root: str, target: str) -> list[str]:
    """Make `target` a database as `root` is now. It appears whole or not at all.

    Gives the names of what `root` holds and the copy does not.
    """
    target = os.path.abspath(target)
    if os.path.lexists(target):
        raise InputError(f"{target} exists already")
    Reader(root).consult(None, lambda snapshot: None)
    folder, name = os.path.split(target)
    if not os.path.isdir(folder):
        raise InputError(f"{folder}: no such folder to put the copy in")
    if os.path.realpath(folder) == os.path.realpath(os.path.join(root, USERS)):
        raise InputError(f"{target} would be taken for a user: put the copy somewhere else")
    partial = os.path.join(folder, f".{name}.partial")
    _clear_leftovers(partial, target)
    os.mkdir(partial, 0o700)
    with write_lock(partial):
        try:
            with write_lock(root):
                _copy_files(root, partial)
            for user, directory in each_locked(root, user_folders(root)):
                make_subfolder(os.path.join(partial, USERS))
                make_subfolder(layer := user_directory(partial, user))
                _copy_files(directory, layer)
            if os.path.exists(key := os.path.join(root, _DIGEST_KEY)):
                make_subfolder(os.path.dirname(copy := os.path.join(partial, _DIGEST_KEY)))
                replace_file(copy, map_file(key))
            republish_reports(partial)
            os.rename(partial, target)
        except BaseException:
            shutil.rmtree(partial, ignore_errors=True)
            raise
    sync(folder)
    missing = set(os.listdir(root)) - set(os.listdir(target)) - {*_OF_A_RUNNING_SERVER}
    paths = (os.path.join(root, it) for it in sorted(missing) if not it.startswith("."))
    return [
        os.path.basename(it) for it in paths if os.path.realpath(it) != os.path.realpath(target)
    ]


def _clear_leftovers(partial: str, target: str) -> None:
    """Those of a backup that was killed. One that is still running holds the lock."""
    if os.path.isdir(partial):
        with write_lock(partial, wait=False) as abandoned:
            if not abandoned:
                raise InputError(f"another backup is writing {target}")
            shutil.rmtree(partial)


def _copy_files(source: str, target: str) -> None:
    ledger_head(source)  # Opening the ledger rolls back what a crash left half written.
    for entry in os.scandir(source):
        unfinished = entry.name.startswith(".") and entry.name.endswith(".new")
        if entry.is_file() and not unfinished and entry.name not in _LEFT_OUT:
            replace_file(os.path.join(target, entry.name), map_file(entry.path))
