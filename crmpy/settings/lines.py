"""Finding a key's line in TOML text, which `tomllib` does not report."""

import re
from collections.abc import Iterator

_NAME = r"""(?:"([^"]*+)"|'([^']*+)'|([\w-]++))"""
_HEADER = re.compile(rf"\s*+\[\[?\s*+{_NAME}\s*+\]\]?\s*+(?:#|$)")
_KEY = re.compile(rf"\s*+{_NAME}\s*+[=.]")


def read_text(path: str) -> str:
    """Empty if it cannot be read: a line number is only a help."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def keys_in(text: str) -> Iterator[tuple[int, str, str]]:
    """Each key's line number, table and name. A table's header is a key of the top, named ""."""
    section = ""
    for number, line in enumerate(text.split("\n"), 1):
        if header := _HEADER.match(line):
            section = "".join(header.groups(""))
            yield number, "", section
        elif key := _KEY.match(line):
            yield number, section, "".join(key.groups(""))


def line_of(text: str, section: str, key: str, holding: str = "") -> int:
    """0 if it is not there. With `holding`, the first line from there on that has this text."""
    found = next((number for number, *place in keys_in(text) if place == [section, key]), 0)
    later = enumerate(text.split("\n")[found - 1 :], found) if found and holding else ()
    return next((number for number, line in later if holding in line), found)
