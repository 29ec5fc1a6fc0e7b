"""Where a database is, and where its users' layers are."""

from __future__ import annotations

import os

from crmpy.errors import DatabaseError, InputError
from crmpy.settings.aliases import plain_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import StrPath

LEDGER = "ledger.sqlite"
USERS = "users"
# Mail that `crmpy setup` has fetched, kept until that run finishes.
SETUP_DOWNLOADS = "setup-downloads"
LONGEST_USER_NAME = 254  # RFC 5321's longest address, which also fits in a file's name.


def locate(db: StrPath | None) -> str:
    """`db`, else $CRMPY_DB, else crmpy under $XDG_DATA_HOME."""
    if db == "":  # As from a shell variable that is not set. It must not mean the default.
        raise InputError("the database's path is empty")
    data_home = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    chosen = db or os.environ.get("CRMPY_DB") or os.path.join(data_home, "crmpy")
    return os.path.abspath(os.path.expanduser(os.fsdecode(chosen)))


def no_database(directory: str) -> DatabaseError:
    return DatabaseError(f"{directory}: no database here; crmpy train or crmpy init makes one")


def user_name(given: str) -> str:
    """The name in its plain form. One that could name a path is refused."""
    if not isinstance(given, str):
        raise TypeError(f"a user's name is a str, not {type(given).__name__}")
    name = plain_name(given)
    usable = name.isprintable() and "/" not in name and "\\" not in name and name[:1] not in "."
    if not usable or len(name.encode()) > LONGEST_USER_NAME:
        raise InputError(f"{given[:80]!r} cannot be a user's name")
    return name


def user_directory(root: str, user: str | None) -> str:
    return os.path.join(root, USERS, user_name(user)) if user else root


def has_ledger(directory: str) -> bool:
    return os.path.exists(os.path.join(directory, LEDGER))


def user_folders(root: str) -> list[str]:
    """The users who have a folder, for a layer or for their own rules."""
    folder = os.path.join(root, USERS)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return sorted(it for it in names if it[0] != "." and os.path.isdir(os.path.join(folder, it)))


def users(root: str) -> list[str]:
    """Everyone who has a layer."""
    return [it for it in user_folders(root) if has_ledger(os.path.join(root, USERS, it))]
