"""Splitting an mbox into messages, in memory that holds about one message."""

import re
from collections.abc import Callable, Iterator

from crmpy.errors import InputError
from crmpy.mail.from_lines import next_from_line
from crmpy.mail.header import field_spans, header_end

LARGEST_MESSAGE = 256 << 20
CHUNK = 1 << 18

# Many writers leave "From " unquoted in a body, so a separator needs more than that word:
# a time of day (or nothing, as Thunderbird writes it), and a header field on the next line.
_SEPARATOR = re.compile(
    rb"\nFrom (?:[^\n]{0,300}\d:\d\d[^\n]{0,80}|\S{0,300}[ \t]*\r?)\n"
    rb"(?:[!-9;-~]{1,100}:|>From |\r?\n)"
)
_LONGEST_SEPARATOR = 512
_QUOTED_FROM = re.compile(rb"\n>(>*From )")


def too_large() -> InputError:
    return InputError(f"it holds a message of over {LARGEST_MESSAGE >> 20} MiB")


def _find_separator(data: bytes | bytearray, start: int) -> int:
    """Where a message after the first starts, or 0."""
    while (start := next_from_line(data, start) + 1) and not _SEPARATOR.match(data, start - 1):
        pass
    return start


def holds_several(data: bytes) -> bool:
    return data.startswith(b"From ") and _find_separator(data, 0) > 0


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
        return start if start == len(self.data) or _SEPARATOR.match(self.data, start - 1) else 0

    def copy(self, size: int) -> bytes:
        return bytes(memoryview(self.data)[:size])


def _declared_end(message: bytes) -> int:
    """Where Content-Length says that the body ends, or 0."""
    for start, end in field_spans(message, b"content-length", 1):
        digits = message[start:end].partition(b":")[2].strip()
        if digits.isdigit() and len(digits) < 10 and int(digits) < LARGEST_MESSAGE // 2:
            return message.find(b"\n", header_end(message)) + 1 + int(digits)
    return 0


def _unframed(message: bytes) -> bytes:
    if message.endswith(b"\n\n"):
        message = message[:-1]
    elif message.endswith(b"\n\r\n"):
        message = message[:-2]
    return _QUOTED_FROM.sub(rb"\n\1", message)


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
        yield message if first and not window.data else _unframed(message)
        first = False
