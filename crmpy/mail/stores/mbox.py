"""Splitting an mbox into messages, in memory that holds about one message."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from crmpy.mail.mime.header import field_spans, header_end
from crmpy.mail.stores.from_lines import next_from_line
from crmpy.mail.stores.skips import LARGEST_MESSAGE, too_large

CHUNK = 1 << 18

# Many writers leave "From " unquoted in a body, so a separator needs more than that word. Either
# it ends in a date as C's asctime writes it, or it is odd in some way but a header plainly follows.
# Each piece is atomic or possessive, so that a line that has matched is never tried again.
_FIELD = rb"[!-9;-~]{1,100}+:"
_DATED = rb"(?>[^\n]{0,300} [A-Z][a-z]{2} [A-Z][a-z]{2} ++\d\d? ++\d\d?:\d\d[^\n]{0,80}+\n)"
_UNDATED = rb"(?>[^\n]{0,300}\d:\d\d[^\n]{0,80}+\n|\S{0,300}+[ \t]*+\r?\n)"
_HEADER = (
    rb"(?i:(?:return-path|received|delivered-to|from|message-id|mime-version|x-[!-9;-~]{1,60}+):"
    rb"|%b[^\n]{0,200}+\n(?:[ \t]|%b))" % (_FIELD, _FIELD)
)
_SEPARATOR = rb"\nFrom (?:%b(?:%b|>From |\r?\n)|%b%b)" % (_DATED, _FIELD, _UNDATED, _HEADER)
_FORMER_SEPARATOR = rb"\nFrom %b(?:%b|>From |\r?\n)" % (_UNDATED, _FIELD)
# git starts a patch with a commit's name and this date, and people paste patches into mail.
_PATCH = rb"From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001"
_LONGEST_SEPARATOR = 1024
_QUOTED_FROM = rb"\n>(>*+From )"
# When first needed: most runs meet no mbox.
_compiled = cache(re.compile)


def _separates(data: bytes | bytearray, line: int) -> bool:
    """Whether this `From ` line starts a message. A patch does so only in a file of patches."""
    if not _compiled(_SEPARATOR).match(data, line - 1):
        return False
    return not _compiled(_PATCH).match(data, line) or bool(re.match(_PATCH, data))


def is_separator(start: bytes) -> bool:
    return bool(re.match(_SEPARATOR, b"\n" + start[:_LONGEST_SEPARATOR]))


def _find_separator(data: bytes | bytearray, start: int) -> int:
    """Where a message after the first starts, or 0."""
    while (start := next_from_line(data, start) + 1) and not _separates(data, start):
        pass
    return start


def holds_several(data: bytes) -> bool:
    """Whether it is split into several messages, today or by the first release."""
    return v1_piece(data) is not None or _find_separator(data, 0) > 0


def v1_piece(message: bytes) -> bytes | None:
    """The start of a message, if the first release split it in error and knew it by that."""
    start = next_from_line(message, 0)
    found = _compiled(_FORMER_SEPARATOR).search(message, start) if start >= 0 else None
    return message[: found.start() + 1] if found else None


class _Window:
    """The unread part of a stream, from the start of the current message."""

    def __init__(self, data: bytes, read: Callable[[int], bytes]) -> None:
        self.data = bytearray(data)
        self._read = read

    def grow(self) -> bool:
        if len(self.data) > LARGEST_MESSAGE + CHUNK:
            raise too_large()
        more = self._read(CHUNK)
        self.data += more
        return bool(more)

    def next_separator(self) -> int:
        """Where the next message starts; the end of the stream if none does."""
        searched = 0
        while not (found := _find_separator(self.data, searched)):
            searched = max(0, len(self.data) - _LONGEST_SEPARATOR)
            if not self.grow():
                return len(self.data)
        return found

    def separator_at(self, offset: int) -> int:
        """Where the next message starts if only line ends lie between `offset` and it, else 0."""
        while len(self.data) < offset + _LONGEST_SEPARATOR and self.grow():
            pass
        tail = self.data[offset : offset + _LONGEST_SEPARATOR]
        start = offset + len(tail) - len(tail.lstrip(b"\r\n"))
        return start if start == len(self.data) or _separates(self.data, start) else 0

    def copy(self, size: int) -> bytes:
        return bytes(memoryview(self.data)[:size])


def _declared_end(message: bytes) -> int:
    """Where Content-Length says that the body ends, or 0."""
    for start, end in field_spans(message, b"content-length", 1):
        digits = message[start:end].partition(b":")[2].strip()
        if digits.isdigit() and len(digits) < 10 and int(digits) < LARGEST_MESSAGE // 2:
            return message.find(b"\n", header_end(message)) + 1 + int(digits)
    return 0


def _unquoted(message: bytes) -> bytes:
    """Without the empty line that parts it from the next, and with `>From ` as `From `."""
    if message.endswith(b"\n\n"):
        message = message[:-1]
    elif message.endswith(b"\n\r\n"):
        message = message[:-2]
    if next_from_line(message, 0, ord(">")) < 0:
        return message
    return re.sub(_QUOTED_FROM, rb"\n\1", message)


def split_mbox(start: bytes, read: Callable[[int], bytes]) -> Iterator[bytes]:
    """The messages of the stream that begins with `start`, each with its `From ` line.

    A stream of one message comes out untouched.
    """
    window = _Window(start, read)
    first = True
    while window.data:
        size = window.next_separator()
        message = window.copy(size)
        # Content-Length may come from the sender: believe it only if it lands on a separator.
        if (declared := _declared_end(message)) > size and (end := window.separator_at(declared)):
            message = window.copy(size := end)
        del window.data[:size]
        yield message if first and not window.data else _unquoted(message)
        first = False
