"""How a model's files are treated, which depends on whether other programs may write to them."""

from __future__ import annotations

import os
from mmap import mmap

from crmpy import engines
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.ledger.patch import digest
from crmpy.database.model import open_model
from crmpy.database.state import Head
from crmpy.errors import DatabaseError
from crmpy.settings import Recipe, Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Images

# What a mapped file can be, beside the ledger.
CURRENT = "current"
STALE = "left behind by a crash or a power cut"
OUTSIDE = "written by another program"
DAMAGED = "missing or damaged"


class OwnFiles:
    """Only crmpy writes them, so the ledger's copy is always right."""

    stamps_show_writes = True
    synced_at_each_commit = False
    worth_keeping_if_damaged = False

    def condition(self, ledger: Ledger, name: str, image: mmap | bytearray, synced: bool) -> str:
        """Of a file in no state that the ledger knows. `synced`: its last commit was on disk."""
        return DAMAGED if synced else STALE

    def check_may_rewrite(self, path: str) -> None:
        """Raise if a damaged file must not be written again from the ledger without a word."""

    def are_whole(self, images: Images, head: Head) -> bool:
        return all(digest(images[name]) == known for name, (_, known) in head.files.items())

    def are_left_behind(self, head: Head, recipe: Recipe) -> bool:
        """Whether a rebuild under `recipe` moves on from another program's files, as asked."""
        return False


class Crm114Files(OwnFiles):
    """`crm` may write them too, so they may know more than the ledger does."""

    # `crm` writes through a mapping, which need not move a file's time stamp.
    stamps_show_writes = False
    # Left unsynced, a power cut would pass for a write by `crm`.
    synced_at_each_commit = True
    worth_keeping_if_damaged = True

    def condition(self, ledger: Ledger, name: str, image: mmap | bytearray, synced: bool) -> str:
        size, committed = ledger.head.files[name]
        if not synced and len(image) == size:
            # A crash can have torn only the last commit.
            finished = bytearray(image)
            ledger.replay(name, finished, last_only=True)
            if digest(finished) == committed:
                return STALE
        cut_short = len(image) < size and ledger.image(name).startswith(image)
        return DAMAGED if cut_short or not _opens(ledger.head, image) else OUTSIDE

    def check_may_rewrite(self, path: str) -> None:
        cause = "is cut short or overwritten" if os.path.exists(path) else "is missing"
        raise DatabaseError(f"{path} {cause}; crmpy rebuild brings back the last known copy")

    def are_whole(self, images: Images, head: Head) -> bool:
        return True  # No digest covers them.

    def are_left_behind(self, head: Head, recipe: Recipe) -> bool:
        return head.adopted and policy_for(recipe) is not self


_OWN, _CRM114 = OwnFiles(), Crm114Files()


def policy_for(recipe: Recipe) -> OwnFiles:
    return _CRM114 if engines.has_outside_writers(recipe) else _OWN


def _opens(head: Head, image: mmap | bytearray) -> bool:
    try:
        open_model("", Settings(head.recipe), dict.fromkeys(head.files, image))
    except DatabaseError:
        return False
    return True
