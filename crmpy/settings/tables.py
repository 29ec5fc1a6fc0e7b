"""Checking one of crmpy.toml's tables."""

from collections.abc import Mapping

from crmpy.errors import SettingsError
from crmpy.settings.toml import _WANTED, _fits, check_keys


def check_table(table: Mapping[str, object], kinds: Mapping[str, type], where: str) -> None:
    check_keys(table, kinds, where)
    if key := next((key for key in table if not _fits(table[key], kinds[key])), None):
        # Without the value, which may hold a password.
        raise SettingsError(f"{where}: {key} must be {_WANTED[kinds[key]]}")
