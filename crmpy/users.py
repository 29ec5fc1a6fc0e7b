"""The users of a database, as the command line and the pages list and remove them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from crmpy.database.configuration import read_table
from crmpy.database.location import SETUP_DOWNLOADS, USERS, user_name
from crmpy.database.user_rules import users_with_rules
from crmpy.errors import CrmpyError, InputError, describe
from crmpy.filter import Filter
from crmpy.history import search
from crmpy.history.housekeeping import open_history
from crmpy.quarantine.remains import held_for
from crmpy.user_links import UserLinks
from crmpy.watch.health import erase_user
from crmpy.wording import counted


class Removal(NamedTuple):
    """What removing a user erased, and where copies remain. Its `str` is for a person."""

    user: str
    erased: list[str]
    remains: list[str]

    def __str__(self) -> str:
        what = f": {', '.join(self.erased)}" if self.erased else ""
        return " ".join([f"Removed {self.user}{what}.", *self.remains])


def known_users(shared: Filter) -> list[str]:
    """Everyone who has a layer, rules, history or a link."""
    root = shared.directory
    return sorted(
        {*shared.users(), *users_with_rules(root), *_history_rows(root), *UserLinks(root).users()}
    )


def describe_users(shared: Filter, names: Iterable[str]) -> list[dict[str, Any]]:
    """What is stored under each very name, as plain data. One's damage does not hide the others."""
    rows = _history_rows(shared.directory)
    return [_describe(shared, name) | {"history": rows.get(name, 0)} for name in names]


def remove_user(shared: Filter, given: str) -> Removal:
    """Erase what is stored under this very name. It raises InputError if there is nothing."""
    (user,) = describe_users(shared, [name := user_name(given)])
    had_link = name in UserLinks(shared.directory).users()
    found = shared.remove_user(name)
    was_watched = erase_user(shared.directory, name)
    remains = [it for it in [held_for(shared.directory, name)] if it]
    if target := user["alias_of"]:
        remains.append(f"It is still an alias of {target}, whose training and history stay.")
    if not (found or was_watched):
        hint = " ".join(remains) or "crmpy users list shows those who are."
        raise InputError(f"{name} is not a user here. {hint}")
    counts = {
        "trained message": user["spam"] + user["ham"],
        "rule": user["rules"],
        "history row": user["history"],
    }
    erased = [counted(count, what) for what, count in counts.items() if count]
    if os.path.isdir(downloads := os.path.join(shared.directory, SETUP_DOWNLOADS)):
        remains.append(f"An unfinished crmpy setup has left mail in {downloads}.")
    for copy in sorted(Path(shared.directory).glob(f"fleet/before-*/{USERS}")):
        if (copy / name).is_dir():
            remains.append(f"Their training from before this host joined is in {copy / name}.")
    if read_table(shared.directory).get("fleet"):
        remains.append("The fleet's server keeps their mail until its next checkpoint.")
    remains.append("Backups keep what they had, and so does the shared model.")
    erased += ["their link"] * had_link + ["what watch knew of their accounts"] * was_watched
    return Removal(name, erased, remains)


def _history_rows(root: str) -> dict[str, int]:
    with suppress(CrmpyError, OSError), open_history(root) as sql:  # `status` reports damage.
        return search.users(sql)
    return {}


def _describe(shared: Filter, name: str) -> dict[str, Any]:
    trained = {"spam": 0, "ham": 0, "last_trained": None, "kept_mail_bytes": 0}
    user: dict[str, Any] = {"user": name, **trained, "rules": 0, "alias_of": None, "problem": None}
    try:
        if (target := shared.for_user(name).user) != name:
            user["alias_of"] = target
        theirs = shared.for_user(name, exact=True)
        user["rules"] = sum(map(len, theirs.rules().values()))
        status = theirs.status(history=False, fleet=False)
        user |= {key: status[key] for key in trained}
    except (CrmpyError, OSError) as error:
        user["problem"] = describe(error)
    return user
