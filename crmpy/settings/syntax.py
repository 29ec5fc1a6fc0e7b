"""Reading TOML, with the line and the likely cause of a slip. No message shows a value."""

import re
import tomllib
import unicodedata
from typing import Any

from crmpy.errors import SettingsError
from crmpy.settings.lines import keys_in

_POSITION = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)$")
# A whole string, or a comment.
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*+'|#.*""")
_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
_LONGEST_LINE = 2000


def read_toml(data: bytes, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text := data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise SettingsError(f"{path}: line {number}: it is not UTF-8; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        number, cause = _diagnose(text, str(error))
        raise SettingsError(f"{path}: line {number}: {cause}") from None
    except (ValueError, RecursionError):
        raise SettingsError(f"{path}: a number is too long, or lists nest too deeply") from None


def _diagnose(text: str, complaint: str) -> tuple[int, str]:
    lines = text.replace("\r\n", "\n").rstrip("\n").split("\n")
    position = _POSITION.search(complaint)
    number = min(int(position[1]), len(lines)) if position and position[1] else len(lines)
    complaint = _POSITION.sub("", complaint)
    if complaint.startswith("Cannot") and (repeat := _repeated_key(text, number)):
        return repeat
    # What is outside quotes and comments. A quote left open is noticed late, so look back for it.
    bare = [_QUOTED.sub(_blank, line[:_LONGEST_LINE]) for line in lines[:number]]
    if not any(3 * quote in text for quote in "\"'"):
        number = next((at for at, line in enumerate(bare, 1) if {*line} & {*"\"'"}), number)
    if "\0" in text:
        return number, "it is not UTF-8; save it as UTF-8"
    if cause := _wrong_character(lines[number - 1], bare[number - 1]):
        return number, cause
    if (opened := _open_list(bare)) and "=" in bare[-1] and opened < number:
        return opened, "this list has no closing ]"
    return number, _wrong_form(bare[number - 1], complaint, bool(opened))


def _blank(found: re.Match[str]) -> str:
    return "" if found[0].startswith("#") else "$"


def _repeated_key(text: str, last_line: int) -> tuple[int, str] | None:
    before = [it for it in keys_in(text) if it[0] <= last_line]
    for first, section, key in reversed(before[:-1]):
        if (section, key) == before[-1][1:]:
            return before[-1][0], f"{key} is on line {first} already; merge the two, or remove one"
    return None


def _wrong_character(line: str, bare: str) -> str:
    if "\r" in line:
        return "its lines end in a carriage return alone; save it with Unix or Windows line ends"
    # One straight quote with one curly leaves the straight one open, so look for curly first.
    if {*bare} & {*_QUOTES}:
        return 'it has curly quotes; type straight ones (") in their place'
    if {*bare} & {*"\"'"}:
        return "a quote is left open"
    for char in bare:
        if not char.isascii() and not char.isalnum():
            name = unicodedata.name(char, "invisible character").lower()
            return f"it has a {name} (U+{ord(char):04X}); delete it, or type the plain character"
    return ""


def _open_list(bare: list[str]) -> int:
    """The line on which a list began that is still open before the last of these lines, or 0."""
    opened = depth = 0
    for number, line in enumerate(bare[:-1], 1):
        opened = opened if depth else number
        depth += line.count("[") - line.count("]")
    return opened if depth > 0 else 0


def _wrong_form(bare: str, complaint: str, in_list: bool) -> str:
    key, equals, value = (part.strip() for part in bare.partition("="))
    if "\\" in complaint or "hex value" in complaint:
        return "a backslash needs 'single quotes' around its text, or to be doubled"
    if key.startswith((";", "//")) or ";" in value or " //" in value:
        return "a comment starts with #, and a line ends with no ;"
    if complaint == "Unclosed array":
        return "a list needs a comma between its items, and a closing ]"
    if key.startswith("[") and not in_list:
        return "write a table's name alone on its line, like [serve]"
    if not (equals or in_list):
        return "write it as name = value, or start a comment with #"
    if equals and not key.replace("_", "").replace("-", "").isalnum() and key != "$":
        return "a name with @, a space or other marks needs quotes around it"
    if equals and not value:
        return "the value is missing"
    if value.lower() in ("true", "false", "yes", "no", "on", "off"):
        return "write true or false, in lower case"
    if re.fullmatch(r"[-+]?\d*+[,.]?\d*+[,.]?\d*+", value) and value:
        return "write a number like 30 or -0.5: with no comma and no leading zero"
    if value.startswith("$") and "," in value:
        return 'several values need brackets, like ["a", "b"]'
    if re.search(r"[^\s$,\[\]{}=]", value or bare):
        return 'text needs quotes around it, like "this"'
    return complaint[:1].lower() + complaint[1:]
