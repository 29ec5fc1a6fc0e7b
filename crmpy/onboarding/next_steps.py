"""Leaving the accounts ready for `crmpy watch`, and the command that runs it."""

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit

from crmpy.accounts.roles import Role
from crmpy.database.configuration import read_or_empty
from crmpy.database.files import replace_file, write_lock
from crmpy.database.location import locate
from crmpy.filter import Filter
from crmpy.onboarding.run import Outcome
from crmpy.watch import configuration
from crmpy.watch.configuration import PASSWORD_KEYS, PATH_KEYS, same_account

# If more good mail than this would be lost, `watch` should learn for a while before it files.
_MOST_GOOD_LOST = 0.02
_NEW_FILE = f"# What `crmpy watch` follows.\nformat = {configuration.FORMAT}\n"


def remember_accounts(directory: str, accounts: Sequence[str], typed: Mapping[str, Any]) -> None:
    """Add or update each one's table in accounts.toml. The file's other lines stay."""
    with write_lock(directory):
        stored = configuration.stored_accounts(directory)
        text = read_or_empty(directory, configuration.FILE_NAME).decode("utf-8-sig")
        document = tomlkit.parse(text or _NEW_FILE)
        tables = document.setdefault("accounts", tomlkit.aot())
        for account in accounts:
            keys = {key: _storable(key, it) for key, it in {"account": account, **typed}.items()}
            for table, known in zip(tables, stored, strict=False):
                if same_account(known["account"], account) and known.get("user") == keys.get(
                    "user"
                ):
                    for key in PASSWORD_KEYS if keys.keys() & PASSWORD_KEYS else ():
                        table.pop(key, None)
                    table.update(keys)
                    break
            else:
                tables.append(keys)
        path = os.path.join(directory, configuration.FILE_NAME)
        replace_file(path, tomlkit.dumps(document).encode(errors="replace"))


def _storable(key: str, value: Any) -> object:
    if key in PATH_KEYS and "://" not in value:
        return os.path.abspath(os.path.expanduser(value))
    return list(value) if isinstance(value, tuple) else value


def should_file(outcome: Outcome) -> bool:
    with_junk = {it.source for it in outcome.folders if it.place.role == Role.JUNK}
    can_file = all(source in with_junk for source in outcome.sources if source.can_be_watched)
    too_risky = outcome.estimate and outcome.estimate.good_lost.likely > _MOST_GOOD_LOST
    return can_file and not too_risky


def watch_command(spam_filter: Filter, file_spam: bool, has_account: bool) -> str:
    arguments = watch_arguments(spam_filter, file_spam, spam_filter.directory != locate(None))
    return shlex.join(["crmpy", *arguments, *([] if has_account else ["imaps://USER@HOST"])])


def watch_arguments(spam_filter: Filter, file_spam: bool, name_database: bool) -> list[str]:
    return [
        "watch",
        *["--file-spam"] * file_spam,
        *["--db", spam_filter.directory] * name_database,
        *(["--user", spam_filter.user] if spam_filter.user else []),
    ]
