"""Several hosts with one model: lessons go into an ordered stream on Valkey or Redis, and each
host applies that stream to its own files. Classifying never comes here.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NoReturn

from crmpy.database.batch import Batch
from crmpy.database.configuration import read_table
from crmpy.errors import CrmpyError, UnavailableError, describe
from crmpy.fleet.member import Member, Result
from crmpy.fleet.options import read_options
from crmpy.fleet.replica import position_of
from crmpy.fleet.stream import Stream
from crmpy.fleet.terms import check_terms
from crmpy.retry import repeat
from crmpy.settings import Settings

__all__ = ["follow", "lag", "publish", "submit", "sync"]

# How long training waits for the sentinels to promote a replica: by default they allow it 30 s.
FAILOVER_SECONDS = 45
_IDLE_SECONDS = 10  # Below the time that a reply may take, as the server is silent meanwhile.
_LONGEST_PAUSE = 5

Notify = Callable[[str], None]
_log: Notify = logging.getLogger(__name__).warning


@contextmanager
def _member(directory: str, notify: Notify) -> Iterator[Member]:
    options = read_options(directory, read_table(directory).get("fleet", {}))
    with closing(Member(directory, options, notify)) as member:
        yield member


def submit(directory: str, user: str | None, batch: Batch) -> Counter[str]:
    """Train every host. On return the lessons are on the server, and durable on this host."""
    with _member(directory, _log) as member:
        deadline = time.monotonic() + (FAILOVER_SECONDS if member.options.service else 0)
        while True:
            try:
                with member.locked():
                    return member.submit(user, batch)
            except UnavailableError as error:
                if time.monotonic() >= deadline:
                    raise UnavailableError(f"training did not finish: {error}") from None
            time.sleep(0.5)


def sync(directory: str, notify: Notify = _log, replace: bool = False) -> int | None:
    """Catch up, and count the entries applied. None if no host has trained anything yet."""
    with _member(directory, notify) as member, member.locked():
        if replace:
            member.take_checkpoint()
        return None if member.sync() is None else member.entries_applied


def publish(
    directory: str, change: Callable[[], Result], notify: Notify = _log, impose: bool = True
) -> Result:
    """Catch up, call `change`, and have every host take the model that results."""
    with _member(directory, notify) as member, member.locked():
        return member.publish(change, impose)


def follow(directory: str, notify: Notify = _log) -> NoReturn:
    """Apply entries as they come, for ever, whatever goes wrong. It is safe to kill."""

    def until_idle() -> None:
        # Starting afresh picks up new settings, and a primary that changed without a word.
        with _member(directory, notify) as member:
            while True:
                with member.locked():
                    position = position_of(directory) if member.sync() else None
                if not member.stream.wait(position and position.entry, _IDLE_SECONDS):
                    return

    repeat(until_idle, (CrmpyError, OSError), notify, _LONGEST_PAUSE)


def lag(directory: str, settings: Settings) -> dict[str, Any]:
    """Where this host stands, for `crmpy status`. Trouble with the server is part of the answer."""
    options = read_options(directory, settings.tables["fleet"])
    mine = position_of(directory)
    report: dict[str, Any] = {
        "server": options.server,
        "name": options.name,
        "position": mine and str(mine.entry),
        "behind": None,
        "problem": None,
    }
    try:
        with closing(Stream(options)) as stream:
            if not (head := stream.head()):
                return report | {"problem": "the server has no such fleet; run crmpy sync"}
            joined = bool(mine and head.continues(mine))
            check_terms(settings, head.terms, with_recipe=joined)
            if mine and joined and mine.entry.number <= head.last:
                report["behind"] = head.last - mine.entry.number
            if not (mine and joined and stream.read(mine.entry, count=1)):
                report["problem"] = "this host needs the fleet's checkpoint; run crmpy sync"
    except CrmpyError as error:
        report["problem"] = describe(error)
    return report
