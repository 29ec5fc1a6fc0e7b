"""How the watching of one account is going, kept where `crmpy status` can read it."""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

from crmpy.database.files import replace_file
from crmpy.problems import Problem
from crmpy.watch.location import account_folders

FORMAT = 1
_NAME = "status.json"
# A scan that changes nothing else is written down no oftener than this.
_SECONDS_BETWEEN_WRITES = 60


@dataclass(frozen=True)
class AccountStatus:
    account: str
    user: str | None = None
    # Whether the settings named the account when it was last watched.
    is_listed: bool = False
    # The seconds between scans, or None if it was last run with --once.
    interval: float | None = None
    # The times of the first good scan, the last but one, and the last.
    first_scan: float | None = None
    previous_scan: float | None = None
    last_scan: float | None = None
    # What has gone wrong since then, and what to do about it.
    error: str = ""
    next_step: str = ""
    # What the filter needs before it can file mail.
    too_young: str = ""
    # (the day's ordinal, what was done, to how many messages).
    activity: list[tuple[int, str, int]] = field(default_factory=list)
    # The sender and subject of each message in Junk that seems good.
    lost: list[str] = field(default_factory=list)


def read_status(folder: str) -> AccountStatus | None:
    """None also if it is damaged or from a later release: the next scan writes it afresh."""
    try:
        with open(os.path.join(folder, _NAME), "rb") as file:
            record = json.load(file)
        if record.pop("format") != FORMAT:
            return None
        return AccountStatus(**record | {"activity": list(map(tuple, record["activity"]))})
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return None


def unlisted_accounts(directory: str) -> list[AccountStatus]:
    """Those that have been watched by naming them on the command line."""
    statuses = map(read_status, account_folders(directory))
    return [it for it in statuses if it and it.last_scan and not it.is_listed]


class StatusWriter:
    """For the process that watches the account. Without a `folder`, it writes nothing."""

    def __init__(self, folder: str | None, fresh: AccountStatus) -> None:
        self._folder = folder
        self._written = read_status(folder) if folder else None
        known = self._written or fresh
        self.current = replace(known, is_listed=fresh.is_listed, interval=fresh.interval)

    def note_start(self) -> None:
        self._write(self.current)

    def note_scan(
        self,
        too_young: str,
        activity: list[tuple[int, str, int]],
        lost: list[str],
        problem: Problem,
    ) -> None:
        old, now = self.current, time.time()
        new = replace(old, too_young=too_young, activity=activity, lost=lost)
        new = replace(new, error=problem.text, next_step=problem.next_step)
        if new != self._written or abs(now - (old.last_scan or 0)) >= _SECONDS_BETWEEN_WRITES:
            first_scan = old.first_scan or now
            new = replace(new, first_scan=first_scan, previous_scan=old.last_scan, last_scan=now)
        self._write(new)

    def note_problem(self, problem: Problem) -> None:
        self._write(replace(self.current, error=problem.text, next_step=problem.next_step))

    def _write(self, status: AccountStatus) -> None:
        self.current = status
        if self._folder and status != self._written:
            # The scan itself reports a full disk or a missing database, and `status` then finds
            # that the last good scan is overdue.
            with suppress(OSError):
                text = json.dumps({"format": FORMAT, **asdict(status)})
                replace_file(os.path.join(self._folder, _NAME), text.encode())
                self._written = status
