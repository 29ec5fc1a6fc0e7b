"""Keeping two releases from sending one recipient the same message, without a lock on the rest.

A release in progress has a file in `releasing`, with the message's id and the recipients. It keeps
that file locked, so a file that nobody has locked was left by a crash.
"""

import fcntl
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from crmpy.database.files import make_subfolder, remove
from crmpy.history.spool import open_to_append
from crmpy.quarantine.files import Held, NotHeld, path_of, read_held
from crmpy.quarantine.held import Quarantine
from crmpy.quarantine.index import recipient_name

FOLDER = "releasing"


@contextmanager
def claim(quarantine: Quarantine, held_id: str, user: str) -> Iterator[tuple[Held, bytes]]:
    """The message, with only the recipients whom this release is to serve, and its bytes."""
    folder = os.path.join(quarantine.maildir, FOLDER)
    with ExitStack() as claimed:
        with quarantine.lock():
            held = read_held(path_of(quarantine.maildir, held_id))[0]
            name = recipient_name(user)
            wanted = [it for it in held.recipients if not user or quarantine.is_theirs(it, name)]
            if user and not wanted:
                raise NotHeld(held_id, f"is not held for {user}")
            make_subfolder(folder)
            busy = _being_served(folder, held_id)
            free = [it for it in dict.fromkeys(wanted) if it not in busy]
            if wanted and not free:
                raise NotHeld(held_id, "is being released already")
            path = os.path.join(folder, secrets.token_hex(8))
            file = claimed.enter_context(open(open_to_append(path), "wb", buffering=0))
            claimed.callback(remove, path)
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(json.dumps([held_id, *free]).encode())
            stored = held.read()
        yield replace(held, recipients=tuple(free)), stored


def _being_served(folder: str, held_id: str) -> set[str]:
    busy: set[str] = set()
    for name in os.listdir(folder):
        with suppress(FileNotFoundError), open(f"{folder}/{name}", "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                remove(file.name)
            except BlockingIOError:
                other_id, *recipients = json.load(file)
                busy.update(recipients if other_id == held_id else ())
    return busy
