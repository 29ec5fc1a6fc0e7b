"""All that keeps the filter from working, for `crmpy status`, `crmpy check` and the pages."""

import os
from collections.abc import Iterator
from typing import Any

from crmpy.database.last_good import read_or_empty
from crmpy.database.read.reader import Reader
from crmpy.database.user_rules import read_user_rules, users_with_rules
from crmpy.errors import CrmpyError, SettingsError, describe
from crmpy.filter import Filter
from crmpy.mail import rule_lists
from crmpy.problems import Problem
from crmpy.server import health as server_health
from crmpy.settings import keys, toml
from crmpy.watch import health as watch_health

_MEND_SETTINGS = (
    "Correct it. Until then a running server or watch keeps its last good settings, "
    "and any other command refuses to start."
)


def problems(directory: str, status: dict[str, Any] | None = None) -> list[Problem]:
    """Those that stop mail come first. `status` is `Filter.status()`, if the caller has it."""
    found = [
        *settings_problems(directory),
        *_database_problems(directory, status),
        *server_health.problems(directory),
        *watch_health.problems(directory),
    ]
    by_text: dict[str, Problem] = {}
    for problem in found:
        by_text.setdefault(problem.text, problem)
    return sorted(by_text.values(), key=lambda problem: not problem.stops_mail)


def settings_problems(directory: str) -> list[Problem]:
    """All that any command would refuse, and the rules that can never decide."""
    path = os.path.join(directory, keys.FILE_NAME)
    try:
        table = toml.loads(read_or_empty(directory, keys.FILE_NAME), path)
    except (SettingsError, OSError) as error:
        return [Problem(describe(error), _MEND_SETTINGS)]
    refused: list[Exception] = [*toml.mistakes(table, path)]
    if not refused:
        refused += _model_refusals(directory)
    found = [Problem(describe(error), _MEND_SETTINGS) for error in refused]
    return [
        *found,
        *_dead_rules(table, path),
        *_fleet_problems(directory, table),
        *server_health.settings_problems(directory),
        *watch_health.settings_problems(directory),
    ]


def _model_refusals(directory: str) -> list[SettingsError]:
    """Such as a recipe that is not the model's, crossed thresholds, or CRM114's own files."""
    try:
        Reader(directory, strict=True).consult(None, lambda snapshot: None)
    except SettingsError as error:
        return [error]
    except (CrmpyError, OSError):
        pass  # It is the database's problem.
    return []


def _dead_rules(table: dict[str, Any], path: str) -> Iterator[Problem]:
    lists = {kind: table.get(kind, []) for kind in rule_lists.KINDS}
    if all(type(it) is list and all(type(rule) is str for rule in it) for it in lists.values()):
        for kind, rule, why in rule_lists.faults(lists):
            error = toml.refusal(path, "", kind, f"in {kind}, {why}", holding=rule)
            yield Problem(describe(error), "Correct it or remove it. The other rules still apply.")


def _fleet_problems(directory: str, table: dict[str, Any]) -> Iterator[Problem]:
    try:
        if table.get("fleet") and type(table["fleet"]) is dict:
            from crmpy.fleet.options import read_options  # It needs an extra.

            read_options(directory, table["fleet"])
    except (CrmpyError, OSError) as error:
        yield Problem(describe(error), "Correct it. Until then, nothing can be trained.")


def user_rule_problems(directory: str) -> Iterator[Problem]:
    for user in users_with_rules(directory):
        try:
            read_user_rules(directory, user)
        except (CrmpyError, OSError) as error:
            step = "Restore that file or remove it. Until then, this user's mail is deferred."
            yield Problem(describe(error), step, stops_mail=True)


def _database_problems(directory: str, status: dict[str, Any] | None) -> Iterator[Problem]:
    try:
        if not status:
            with Filter.open(directory) as spam_filter:
                status = spam_filter.status()
    except SettingsError:
        return  # It is among the settings' problems.
    except (CrmpyError, OSError) as error:
        if watch_health.awaits_first_lesson(directory):
            return
        step = "Run crmpy check. Until it is put right, mail is deferred or passes unfiltered."
        yield Problem(describe(error), step, stops_mail=True)
        return
    if problem := (status["history"] or {}).get("problem"):
        yield Problem(problem, "Mail is still filtered, but the history cannot be read.")
    if problem := status.get("fleet", {}).get("problem"):
        yield Problem(problem, "Mail is still filtered, but this host learns nothing new.")
