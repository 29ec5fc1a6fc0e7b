"""What is still kept after `forget` or `users remove`, as sentences for the person who asked."""

import os
import shlex
from collections.abc import Iterable

from crmpy.database.lesson import Lesson
from crmpy.database.location import SETUP_DOWNLOADS
from crmpy.errors import CrmpyError, describe, printable
from crmpy.history.erasing import rows_of
from crmpy.history.housekeeping import open_history
from crmpy.history.keys import header_key
from crmpy.mail.identity.digest import identity
from crmpy.quarantine.held import Quarantine, Wanted
from crmpy.quarantine.release_settings import quarantine_of
from crmpy.wording import counted

_MOST_NAMED = 20


def _quarantine(directory: str) -> Quarantine | None:
    maildir = quarantine_of(directory)
    return Quarantine(maildir, directory) if maildir and os.path.exists(maildir) else None


def _unreadable(error: Exception) -> str:
    return f"The quarantine may still hold copies. It cannot be read: {describe(error)}"


def held_for(directory: str, user: str) -> str:
    """What the quarantine holds for exactly this name, or nothing."""
    try:
        quarantine = _quarantine(directory)
        if not quarantine or not (count := quarantine.count(Wanted(user))):
            return ""
    except (CrmpyError, OSError) as error:
        return _unreadable(error)
    return printable(
        f"The quarantine still holds {counted(count)} for {user}, never delivered. "
        f"crmpy quarantine purge --user {shlex.quote(user)} deletes that mail."
    )


def text_remains(directory: str, lessons: Iterable[Lesson]) -> list[str]:
    """Where these messages still are, other than in somebody's training."""
    lessons, said = list(lessons), []
    if os.path.isdir(downloads := os.path.join(directory, SETUP_DOWNLOADS)) and os.listdir(
        downloads
    ):
        said.append(printable(f"An unfinished crmpy setup may have a copy in {downloads}."))
    with open_history(directory) as sql:
        if rows := rows_of(sql, lessons, None):
            said.append(
                f"The history still has {counted(len(rows))} of other users. "
                "crmpy forget --everywhere erases those too."
            )
    try:
        quarantine = _quarantine(directory)
        ids = _held_copies(quarantine, lessons) if quarantine else []
    except (CrmpyError, OSError) as error:
        return [*said, _unreadable(error)]
    for start in range(0, len(ids), _MOST_NAMED):
        some = ids[start : start + _MOST_NAMED]
        said.append(
            f"The quarantine still holds the text of {counted(len(some))}. "
            f"To delete that mail: crmpy quarantine purge {printable(shlex.join(some))}"
        )
    return said


def _held_copies(quarantine: Quarantine, lessons: list[Lesson]) -> list[str]:
    identities = {it.identity for it in lessons}
    with quarantine.indexed() as sql:
        return [
            held.id
            for key in {header_key(it.message) for it in lessons}
            for held in quarantine.select(sql, Wanted(header_key=key)).messages()
            if identity(held.read()) in identities
        ]
