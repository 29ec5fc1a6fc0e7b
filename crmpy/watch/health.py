"""Whether each account is being watched as it should be, for `status` and `check`."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from crmpy.database.configuration import read_or_empty
from crmpy.database.location import has_ledger
from crmpy.durations import DAY, iso_time
from crmpy.errors import CrmpyError, describe
from crmpy.filter import Filter
from crmpy.problems import Problem
from crmpy.settings import toml
from crmpy.watch.activity import DAYS_KEPT, summary
from crmpy.watch.configuration import FILE_NAME, listed_accounts
from crmpy.watch.index_file import has_index, is_running
from crmpy.watch.location import account_folder, account_folders
from crmpy.watch.options import AccountOptions
from crmpy.watch.status_file import AccountStatus, read_status

# A scan is overdue after three intervals, but no sooner than this: a large one takes minutes.
_LEAST_OVERDUE_SECONDS = 900


def report(directory: str) -> list[dict[str, Any]]:
    """One record for each account, as plain data. `lost` holds text from mail."""
    records = []
    for folder, status in _statuses(directory):
        is_watched = is_running(folder)
        problem = _problem(status, is_watched, folder)
        lately: Counter[str] = Counter()
        for day, what, count in status.activity:
            lately[what] += count * (day > date.fromtimestamp(time.time()).toordinal() - DAYS_KEPT)
        records.append(
            {
                "account": status.account,
                "user": status.user,
                "running": is_watched,
                "last_scan": status.last_scan and iso_time(status.last_scan),
                "last_week": dict(+lately),
                "too_young": status.too_young or None,
                "lost": status.lost,
                "problem": problem and problem._asdict(),
            }
        )
    return records


def lines(records: list[dict[str, Any]]) -> list[str]:
    """All but the problems. They hold text from mail: escape them before showing them."""
    return [f"{name:14}{text}" for record in records for name, text in _rows(record) if text]


def _rows(record: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    yield "Account:", record["account"] + (f", for {record['user']}" if record["user"] else "")
    last_scan = record["last_scan"] and datetime.fromisoformat(record["last_scan"]).astimezone()
    when = f"{last_scan:%Y-%m-%d %H:%M}" if last_scan else "never"
    yield "  Last scan:", when + ("; watch is running" if record["running"] else "")
    yield "  Last week:", summary(Counter(record["last_week"]))
    yield "  Waiting:", record["too_young"]
    for description in record["lost"]:
        yield "  In Junk:", f"perhaps good mail: {description}"


def problems(directory: str) -> list[Problem]:
    return [
        Problem(f"{record['account']}: {problem['text']}", problem["next_step"])
        for record in report(directory)
        if (problem := record["problem"])
    ]


def awaits_first_lesson(directory: str) -> bool:
    """Whether `watch` is at work here, and it is no fault that there is no database yet."""
    statuses = [] if has_ledger(directory) else [status for _, status in _statuses(directory)]
    return bool(statuses) and all(it.too_young or not it.last_scan for it in statuses)


def settings_problems(directory: str) -> list[Problem]:
    """All that `crmpy watch` would refuse before it connects to a server."""
    try:
        # Read by itself, so that a mistake elsewhere in the file hides none here.
        path = os.path.join(directory, toml.FILE_NAME)
        table = toml.inner_table(read_or_empty(directory, toml.FILE_NAME), path, "watch")
        accounts = listed_accounts(directory, table)
    except (CrmpyError, OSError) as error:
        return [Problem(describe(error), "Mend it, or crmpy watch will not start.")]
    found = []
    for options in accounts:
        try:
            _locate(directory, options)
            options.check_files()
        except (CrmpyError, OSError) as error:
            found.append(Problem(describe(error), f"Mend it, or the account in {FILE_NAME}."))
    return found


def erase_user(directory: str, user: str) -> bool:
    """Erase what `watch` knows of a user's accounts. False if there was nothing."""
    folders = {it for it in account_folders(directory) if _is_of(user, read_status(it))}
    folders.update(folder for folder, status in _listed(directory).items() if _is_of(user, status))
    found = list(filter(os.path.isdir, folders))
    for folder in found:
        shutil.rmtree(folder)
    return bool(found)


def _is_of(user: str, status: AccountStatus | None) -> bool:
    return bool(status and status.user == user)


def _locate(directory: str, options: AccountOptions) -> tuple[str, AccountStatus]:
    user = Filter(directory, options.user).user
    return account_folder(directory, options.name, user), AccountStatus(options.name, user, True)


def _listed(directory: str) -> dict[str, AccountStatus]:
    """The accounts in the settings, by folder. `settings_problems` names any that are wrong."""
    found = []
    with suppress(CrmpyError, OSError):
        for options in listed_accounts(directory):
            with suppress(CrmpyError):
                found.append(_locate(directory, options))
    return dict(found)


def _statuses(directory: str) -> Iterator[tuple[str, AccountStatus]]:
    listed = _listed(directory)
    for folder in dict.fromkeys([*listed, *account_folders(directory)]):
        status = read_status(folder)
        if folder in listed:
            yield folder, replace(status or listed[folder], is_listed=True)
        # Not one that was taken out of the settings, nor a mistyped one that never worked.
        elif status and (is_running(folder) or (status.last_scan and not status.is_listed)):
            yield folder, status


def _problem(status: AccountStatus, is_watched: bool, folder: str) -> Problem | None:
    to_drop = f"take it out of {FILE_NAME}" if status.is_listed else f"delete {folder}"
    start = f"Start crmpy watch. If the account is no longer to be watched, {to_drop}."
    if status.error:
        then = "It keeps trying by itself." if is_watched else "Then run crmpy watch again."
        step = status.next_step or ("if this lasts, mend it" if is_watched else "mend that")
        return Problem(status.error, f"{step[0].upper()}{step[1:]}. {then}")
    if not is_watched and status.interval:
        return Problem("watch is not running", start)
    if status.last_scan is None:
        if is_watched:
            return None
        # An earlier release kept an index, but no status.
        if has_index(folder):
            return Problem("this release has not scanned it yet", "Start or restart crmpy watch.")
        return Problem("it has never been watched", start)
    if time.time() - status.last_scan > _longest_gap(status):
        text = f"there has been no good scan since {iso_time(status.last_scan)}"
        return Problem(text, "Restart crmpy watch, and see its log." if is_watched else start)
    return None


def _longest_gap(status: AccountStatus) -> float:
    if status.interval:
        return max(3 * status.interval, _LEAST_OVERDUE_SECONDS)
    last_scan = status.last_scan or 0
    # Runs with --once that all fell on one day were a trial, and not cron's.
    if not status.is_listed and last_scan - (status.first_scan or 0) < DAY:
        return float("inf")
    return max(2 * (last_scan - (status.previous_scan or last_scan)), DAY)
