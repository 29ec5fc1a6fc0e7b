"""Putting another ledger in a database's place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from crmpy.database.files import (
    make_directory,
    make_subfolder,
    map_file,
    remove,
    replace_file,
    write_lock,
)
from crmpy.database.ledger import recovery
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.location import LEDGER, user_directory
from crmpy.errors import DatabaseError


@contextmanager
def scratch(folder: str) -> Iterator[str]:
    """An empty subfolder under one fixed name, so that what crashes leave cannot pile up."""
    path = os.path.join(folder, ".scratch")
    shutil.rmtree(path, ignore_errors=True)
    make_subfolder(path)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def restore(root: str, user: str | None, copy: str) -> None:
    """Make the database, or a layer, what a ledger's copy holds, dropping all that was there."""
    directory = user_directory(root, user)
    make_directory(root, directory if user else None)
    with write_lock(directory), scratch(directory) as staging:
        replace_file(os.path.join(staging, LEDGER), map_file(copy))
        replace_ledger(staging, directory)


def replace_ledger(staging: str, directory: str) -> None:
    """Replace the directory's ledger with the one in `staging`, once that has proved whole."""
    with Ledger(staging) as incoming:
        if incoming.blank or incoming.faults():
            raise DatabaseError(f"{directory}: the copy to restore from is not whole")
        images = {name: incoming.image(name) for name in incoming.head.files}
        incoming.head.replacing = True
        incoming.commit()
    # A journal left by a crash must be rolled back into the old ledger, or not at all.
    with suppress(OSError, DatabaseError), Ledger(directory):
        pass
    remove(os.path.join(directory, f"{LEDGER}-journal"))
    os.replace(incoming.path, os.path.join(directory, LEDGER))
    with Ledger(directory) as ledger:
        recovery.install(directory, ledger, images)
        recovery.sync_model(directory, ledger.head)
