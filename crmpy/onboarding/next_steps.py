"""The `crmpy watch` commands that should follow `setup`."""

import os
import shlex
from dataclasses import replace
from typing import Any

from crmpy.accounts.roles import Role
from crmpy.database.location import locate
from crmpy.filter import Filter
from crmpy.onboarding.fates import Fate
from crmpy.onboarding.run import SetupResult
from crmpy.onboarding.source import Source
from crmpy.watch.options import AccountOptions

SWEEP_DAYS = 14
# If more good mail than this would be lost, `watch` should learn for a while before it files.
_MOST_GOOD_LOST = 0.02


def watched_accounts(options: AccountOptions, source: Source) -> list[AccountOptions]:
    """What `watch` should follow of a source. An inner account has its own folders' names."""

    def inner(folder: str) -> AccountOptions:
        roles: dict[str, Any] = {
            str(role): [it for name in names if (it := _within(folder, name))]
            for role, names in options.chosen.items()
        }
        return replace(options, account=os.path.join(source.name, folder), **roles)

    return [*map(inner, source.inner_accounts)] or [options] * source.can_be_watched


def _within(account: str, name: str) -> str:
    """The rest of a folder's name, if it lies in this inner account."""
    start, rest = name[: len(account) + 1], name[len(account) + 1 :]
    return rest if start.casefold() in (f"{account}{it}".casefold() for it in "/.") else ""


def _has_junk(result: SetupResult, source: Source) -> bool:
    folders = (it.folder for it in result.tallies if it.source is source)
    junk = [it.name for it in folders if it.role == Role.JUNK]
    each_has = all(any(_within(it, name) for name in junk) for it in source.inner_accounts)
    return bool(junk) and each_has


def should_file(result: SetupResult) -> bool:
    can_file = all(_has_junk(result, it) for it in result.sources if it.can_be_watched)
    too_risky = result.estimate and result.estimate.good_lost.likely > _MOST_GOOD_LOST
    return can_file and not too_risky


def unread_in_inboxes(result: SetupResult) -> int:
    """The mail that a sweep could judge, of any age."""
    watched = (it for it in result.tallies if it.source.can_be_watched and it.folder.is_inbox)
    return sum(tally.fates[Fate.UNREAD] for tally in watched)


def watch_command(spam_filter: Filter, file_spam: bool, has_account: bool) -> str:
    return _command(
        spam_filter, ["--file-spam"] * file_spam + ["imaps://USER@HOST"] * (not has_account)
    )


def sweep_command(spam_filter: Filter) -> str:
    return _command(spam_filter, ["--once", "--sweep", f"{SWEEP_DAYS}d"])


def service_arguments(spam_filter: Filter, file_spam: bool) -> list[str]:
    """They always name the database, since a service has another environment."""
    return ["watch", *["--file-spam"] * file_spam, *_where(spam_filter, name_database=True)]


def _command(spam_filter: Filter, arguments: list[str]) -> str:
    where = _where(spam_filter, name_database=spam_filter.directory != locate(None))
    return shlex.join(["crmpy", "watch", *arguments, *where])


def _where(spam_filter: Filter, name_database: bool) -> list[str]:
    user = ["--user", spam_filter.user] if spam_filter.user else []
    return ["--db", spam_filter.directory] * name_database + user
