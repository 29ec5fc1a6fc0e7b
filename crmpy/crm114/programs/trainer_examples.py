"""The messages that mailtrainer is given, and the orders in which it takes them."""

from __future__ import annotations

import os

from crmpy.errors import InputError


class Example:
    """A message to learn. `name` is as `ls` would list it; `content` saves reading `path`."""

    def __init__(self, name: str, path: str, spam: bool, content: bytes | None = None) -> None:
        self.name = name
        self.path = path
        self.spam = spam
        self._content = content

    def read(self) -> bytes:
        if self._content is not None:
            return self._content
        with open(self.path, "rb", buffering=0) as file:
            return file.read()


def listing(source: str, spam: bool) -> list[Example]:
    """The files of a folder, one file or a glob, in the order of `ls`."""
    # Both bring `re`, and mailreaver, which trains one message, lists nothing.
    import glob
    import locale

    try:
        locale.setlocale(locale.LC_COLLATE, "")
    except locale.Error:
        pass
    if not os.path.exists(source) and (paths := glob.glob(source)):
        found = {path: path for path in paths if os.path.isfile(path)}
    elif os.path.isfile(source):
        found = {source: source}
    else:
        entries = [entry for entry in os.scandir(source) if entry.name[0] != "."]
        found = {entry.name: entry.path for entry in entries if entry.is_file()}
        if entries and not found:
            raise InputError(f"{source} holds only folders: name one with messages, such as cur/")
    return [Example(name, found[name], spam) for name in sorted(sorted(found), key=locale.strxfrm)]


def by_label(examples: list[Example]) -> list[list[Example]]:
    """The good mail, then the spam."""
    return [[example for example in examples if example.spam == label] for label in (False, True)]


def paired(good: list[Example], spam: list[Example]) -> list[list[Example]]:
    """One of each a round, until either list is used up; but always one round."""
    return [[*pair] for pair in zip(good, spam, strict=False)] or [good[:1] + spam[:1]]


def mixed(examples: list[Example]) -> list[Example]:
    """Every message, with the two labels spread evenly."""
    lists = by_label(examples)
    places = {example: at / len(each) for each in lists for at, example in enumerate(each)}
    return sorted(examples, key=places.__getitem__)
