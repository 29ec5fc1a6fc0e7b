"""Changing a database's crmpy.toml, with the other lines kept, and its users' own rules."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import tomlkit

from crmpy.database import configuration, user_rules
from crmpy.database.files import make_directory, remove, replace_file, write_lock
from crmpy.database.location import no_database, user_directory
from crmpy.database.write import creation
from crmpy.errors import InputError
from crmpy.mail.rule_lists import KINDS, Lists, RuleChange, add_to, remove_from
from crmpy.settings import toml


def set_setting(directory: str, key: str, value: object) -> None:
    """Set one of the keys above the tables, whether or not the file has it."""
    with _edited_settings(directory) as document:
        document[key] = value


def read_rules(root: str, user: str | None) -> Lists:
    """The site's rules, or one user's own, as they are stored now."""
    if user:
        return dict(zip(KINDS, map(list, user_rules.read_user_rules(root, user)), strict=True))
    table = configuration.read_table(root)
    return {kind: list(table.get(kind, ())) for kind in KINDS}


def add_rule(root: str, user: str | None, kind: str, rule: str) -> RuleChange:
    with _edited_rules(root, user) as lists:
        change = add_to(lists, kind, rule)
        if user and sum(map(len, lists.values())) > user_rules.MOST_RULES:
            raise InputError(f"a user can have {user_rules.MOST_RULES} rules; remove one first")
    return change


def remove_rule(root: str, user: str | None, kind: str, rule: str) -> bool:
    with _edited_rules(root, user) as lists:
        return bool(remove_from(lists, kind, rule))


@contextmanager
def _edited_rules(root: str, user: str | None) -> Iterator[Lists]:
    if user:
        with _edited_user_rules(root, user) as lists:
            yield lists
        return
    with _edited_settings(root) as document:
        lists = {kind: document.get(kind, tomlkit.array()) for kind in KINDS}
        yield lists
        for kind in KINDS:
            if lists[kind] and kind not in document:
                document[kind] = lists[kind]


@contextmanager
def _edited_user_rules(root: str, user: str) -> Iterator[Lists]:
    if not os.path.isdir(root):
        raise no_database(root)
    make_directory(root, directory := user_directory(root, user))
    with write_lock(directory):
        yield (lists := read_rules(root, user))
        path = os.path.join(directory, user_rules.FILE_NAME)
        if any(lists.values()):
            replace_file(path, user_rules.encode_user_rules(lists))
        else:
            remove(path)


@contextmanager
def _edited_settings(directory: str) -> Iterator[tomlkit.TOMLDocument]:
    if not os.path.isdir(directory):
        raise no_database(directory)
    path = os.path.join(directory, toml.FILE_NAME)
    with write_lock(directory):
        before = configuration.read_or_empty(directory, toml.FILE_NAME)
        toml.parse(before, path)  # A mistake in the file is named, not built upon.
        yield (document := tomlkit.parse(text := before.decode("utf-8-sig")))
        if (after := tomlkit.dumps(document)) != text:
            toml.parse(after.encode(), path)
            replace_file(path, after.encode())
            creation.cache_settings(directory)
