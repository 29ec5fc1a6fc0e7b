"""Where a database's quarantine is, and how mail gets out of it."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Any

from crmpy.database.configuration import read_or_empty, read_table
from crmpy.database.files import replace_file, write_lock
from crmpy.errors import DatabaseError, SettingsError

FILE_NAME = "quarantine.json"
FORMAT = 1


@dataclass(frozen=True)
class ReleaseSettings:
    """The options of `crmpy serve` that bear on a release, under the same names."""

    quarantine: str
    relay: str | None = None
    relay_tls: bool | None = None
    relay_ca: str | None = None
    relay_timeout: float = 90
    per_user: bool = True

    @classmethod
    def of(cls, options: Any) -> "ReleaseSettings":
        return cls(
            os.path.abspath(options.quarantine),
            options.relay and str(options.relay),
            options.relay_tls,
            options.relay_ca and os.path.abspath(options.relay_ca),
            options.relay_timeout,
            options.per_user,
        )


def remember(directory: str, options: Any) -> None:
    """Save a server's options, so that `crmpy quarantine` need not be told them again."""
    text = json.dumps({"format": FORMAT, **asdict(ReleaseSettings.of(options))}).encode()
    with suppress(OSError):  # A server may have no right to write to its database.
        if read_or_empty(directory, FILE_NAME) != text:
            with write_lock(directory):
                replace_file(os.path.join(directory, FILE_NAME), text)


def _known_options(directory: str) -> dict[str, Any]:
    table = dict(read_table(directory).get("serve", {}))
    for name in table.keys() & {"quarantine", "relay_ca"}:
        table[name] = os.path.join(directory, os.path.expanduser(str(table[name])))
    return _remembered(directory) | table


def quarantine_of(directory: str) -> str | None:
    """The database's Maildir of held mail, if it has one."""
    return _known_options(directory).get("quarantine")


def find_release_settings(directory: str, given: dict[str, Any]) -> ReleaseSettings:
    """What was `given`, over the [serve] table, over the options that the server last had."""
    known = _known_options(directory) | given
    if not known.get("quarantine"):
        raise SettingsError(
            f"{directory}: no server has kept a quarantine for it; give --quarantine MAILDIR"
        )
    return ReleaseSettings(
        **{it.name: known[it.name] for it in fields(ReleaseSettings) if it.name in known}
    )


def _remembered(directory: str) -> dict[str, Any]:
    path = os.path.join(directory, FILE_NAME)
    try:
        known = dict(json.loads(read_or_empty(directory, FILE_NAME) or b"{}"))
        if known.get("format", FORMAT) > FORMAT:
            raise DatabaseError(f"{path}: format {known['format']} needs a newer crmpy")
    except (ValueError, TypeError):
        raise DatabaseError(f"{path}: it is damaged; remove it, or restart crmpy serve") from None
    return known
