"""Copies of a whole database, users' layers included: as a folder of ledgers, or as a zip file."""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import closing
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from crmpy.database.batch import Batch
from crmpy.database.files import make_directory
from crmpy.database.ledger.ledger import DamagedLedger, Ledger
from crmpy.database.location import LEDGER, user_directory, users
from crmpy.database.maintenance.restore import restore as restore_ledger
from crmpy.database.site.reporting import republish_reports
from crmpy.database.write.layers import remove_layer
from crmpy.database.write.trainer import Trainer
from crmpy.engines import file_names
from crmpy.errors import InputError
from crmpy.fleet.entries import Position, broken_stream, in_entries


def layers(root: str) -> list[str | None]:
    """Every user, then the shared database. It comes last because it holds the host's position."""
    return [*users(root), None]


def ledger_path(root: str, user: str | None) -> str:
    return os.path.join(user_directory(root, user), LEDGER)


def _new_ledger_path(copy: str, user: str | None) -> str:
    make_directory(copy, user and user_directory(copy, user))
    return ledger_path(copy, user)


def save(root: str, copy: str) -> None:
    for user in layers(root):
        with closing(Trainer(root, user)) as trainer:
            trainer.save_copy(_new_ledger_path(copy, user))


def restore(root: str, copy: str) -> None:
    for gone in set(users(root)) - set(users(copy)):
        remove_layer(root, gone, keep_rules=True)  # Rules are each host's own.
    for name in users(copy):
        restore_ledger(root, name, ledger_path(copy, name))
    republish_reports(root)
    restore_ledger(root, None, ledger_path(copy, None))


def training_in(copy: str, user: str | None, most_bytes: int) -> Iterator[Batch]:
    """The mail and the contacts that a copy keeps, oldest first, an entry's worth at a time."""
    with Ledger(user_directory(copy, user)) as ledger:
        # A shared report stays behind: the fleet has not checked its sender.
        lessons = (it for it, _, label in ledger.messages.kept_lessons() if not label.reporter)
        yield from map(Batch, in_entries(lessons, most_bytes))
        yield Batch(contacts=ledger.contacts.all())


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
                    if ledger.blank or ledger.head.files.keys() - file_names(ledger.head.recipe):
                        raise BadZipFile
    except (BadZipFile, zlib.error, EOFError, KeyError, InputError, DamagedLedger):
        raise broken_stream("its checkpoint is damaged") from None
