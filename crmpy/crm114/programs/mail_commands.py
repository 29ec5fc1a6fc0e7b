"""Orders that people mail to themselves: a body line `command PASSWORD VERB [ARGUMENT]`.

The scripts import this only for a message that has such words.
"""

from __future__ import annotations

import os

from crmpy.database import replace_file, write_lock
from crmpy.errors import InputError
from crmpy.mail.mime.header import body_start
from crmpy.mailfilter.mailfilter_cf import text_lines
from crmpy.mailfilter.posix_regex import PosixPattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.crm114.programs.installation import Installation

LABELS = {b"spam": True, b"good": False, b"nonspam": False}
PRIORITY_VERBS = (b"maxprio", b"minprio", b"delprio")


class MailCommand:
    """`line` is the order as written, from `start` in the message. `text` is all that follows."""

    def __init__(self, message: bytes, start: int, opening: bytes) -> None:
        self.start = start
        line, _, self.text = message[start:].partition(b"\n")
        self.line = line.rstrip()
        self.verb, _, argument = self.line[len(opening) :].lstrip().partition(b" ")
        self.argument = argument.lstrip()


def find_command(message: bytes, opening: bytes) -> MailCommand | None:
    start = message.find(b"\n" + opening, body_start(message) - 1) + 1
    return MailCommand(message, start, opening) if start else None


def change_priorities(installation: Installation, command: MailCommand) -> bytes:
    """Carry out one of PRIORITY_VERBS, and say what was done."""
    entry = command.argument
    if command.verb == b"delprio":
        _change_list(installation, "priolist.mfp", entry, "delete")
        return b'Deleted priority entry "%b" ' % entry
    if not entry.startswith((b"+", b"-")):
        raise InputError("a priority entry starts with + for good mail or - for spam")
    highest = command.verb == b"maxprio"
    _change_list(installation, "priolist.mfp", entry[1:], "first" if highest else "last", entry[:1])
    return b'Added new %b priority entry "%b" ' % (b"highest" if highest else b"lowest", entry)


def add_to_list(installation: Installation, name: str, pattern: bytes) -> None:
    _change_list(installation, name, pattern, "last")


def _change_list(
    installation: Installation, name: str, pattern: bytes, change: str, sign: bytes = b""
) -> None:
    if not pattern:
        raise InputError(f"the command to change {name} names no regex")
    # Checked first, since a broken regex on a list would fault every delivery.
    compiled = PosixPattern(pattern, by_line=True, where=name)
    compiled.check()
    path = installation.prefix + name
    with write_lock(os.path.dirname(path) or "."):
        lines = text_lines(installation.rules(name))
        if change == "delete":
            entries = [line for line in lines if line.startswith((b"+", b"-"))]
            matching = [line for line in entries if pattern in line or compiled.found_in(line)]
            # An entry that is named in full comes before one that only looks like it.
            matching.sort(key=lambda line: pattern not in (line, line[1:]))
            if not matching:
                raise InputError(f"no entry of {name} matches {os.fsdecode(pattern)!r}")
            lines.remove(matching[0])
        else:
            lines.insert(0 if change == "first" else len(lines), sign + pattern)
        replace_file(path, b"".join(line + b"\n" for line in lines))
