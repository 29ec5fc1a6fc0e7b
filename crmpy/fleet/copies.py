"""Copies of a whole database, users' layers included: as a folder of ledgers, or as a zip file."""

import os
import shutil
import zlib
from contextlib import closing
from tempfile import mkdtemp
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from crmpy.database.creation import make_directory
from crmpy.database.files import write_lock
from crmpy.database.ledger import DamagedLedger, Ledger
from crmpy.database.location import LEDGER, user_directory, users
from crmpy.database.trainer import Trainer
from crmpy.engines import file_names
from crmpy.errors import InputError
from crmpy.fleet.entries import Position, broken_stream


def layers(root: str) -> list[str | None]:
    """Every user, then the shared database, whose position speaks for all once it is in place."""
    return [*users(root), None]


def ledger_path(root: str, user: str | None) -> str:
    return os.path.join(user_directory(root, user), LEDGER)


def _new_ledger_path(copy: str, user: str | None) -> str:
    make_directory(copy, user and user_directory(copy, user))
    return ledger_path(copy, user)


def save(root: str, copy: str) -> None:
    for user in layers(root):
        with closing(Trainer(root, user)) as trainer:
            trainer.snapshot(_new_ledger_path(copy, user))


def restore(root: str, copy: str) -> None:
    for gone in set(users(root)) - set(users(copy)):
        with write_lock(root):
            # All at once: model files left without their ledger would be adopted.
            os.rename(user_directory(root, gone), os.path.join(mkdtemp(dir=copy), "gone"))
    for user in layers(copy):
        Trainer(root, user).restore(ledger_path(copy, user))


def pack(copy: str, position: Position, archive: IO[bytes]) -> None:
    with Ledger(copy) as ledger:
        ledger.head.position = str(position)
        ledger.commit()
    with ZipFile(archive, "w", ZIP_DEFLATED, compresslevel=1) as packed:
        for user in layers(copy):
            packed.write(ledger_path(copy, user), ledger_path("", user))
    archive.seek(0)


def unpack(archive: IO[bytes], copy: str) -> None:
    try:
        with ZipFile(archive) as packed:
            packed.getinfo(LEDGER)
            for name in packed.namelist():
                # Never the name itself as a path: only a user's name, which is checked.
                path = _new_ledger_path(copy, os.path.basename(os.path.dirname(name)) or None)
                with packed.open(name) as source, open(path, "wb") as target:
                    shutil.copyfileobj(source, target)
                # Restoring writes the files that a ledger names, which must not be crmpy.toml.
                with Ledger(os.path.dirname(path)) as ledger:
                    if ledger.blank or {*ledger.head.files} != {*file_names(ledger.head.recipe)}:
                        raise BadZipFile
    except (BadZipFile, zlib.error, EOFError, KeyError, InputError, DamagedLedger):
        raise broken_stream("its checkpoint is damaged") from None
