"""Changing a database's crmpy.toml for its user."""

import os

from crmpy.database import configuration
from crmpy.database.files import replace_file, write_lock
from crmpy.database.location import no_database
from crmpy.database.write import creation
from crmpy.errors import InputError
from crmpy.mail.mime.addresses import normal_address, normal_domain
from crmpy.settings import toml
from crmpy.settings.rules import with_rule

LONGEST_RULE = 998  # RFC 5322's longest line.


def edit_rule(directory: str, kind: str, rule: str, present: bool) -> bool:
    """Add or remove an allow or deny rule. False if that changes nothing."""
    if present and not _is_usable(rule.strip()):
        raise InputError(
            f"{rule[:80]!r} is not a rule: give an address, a domain, or 'Header-Name: text'"
        )
    if not os.path.isdir(directory):
        raise no_database(directory)
    with write_lock(directory):
        configuration.read_table(directory)  # A mistake in the file is named, not built upon.
        before = configuration.read_or_empty(directory, toml.FILE_NAME).decode("utf-8-sig")
        if (after := with_rule(before, kind, rule, present)) == before:
            return False
        replace_file(os.path.join(directory, toml.FILE_NAME), after.encode())
        creation.cache_settings(directory)
    return True


def _is_usable(rule: str) -> bool:
    name, colon, text = rule.partition(":")
    if not rule.isprintable() or len(rule) > LONGEST_RULE or len(name.split()) != 1:
        return False
    sender = name.lstrip("*@.").encode()
    return bool(text if colon else (normal_address if b"@" in sender else normal_domain)(sender))
