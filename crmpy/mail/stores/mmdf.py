"""MMDF mailboxes: a line of four control-As stands before each message, and another after it."""

from collections.abc import Iterator

from crmpy.mail.stores.compression import Read
from crmpy.mail.stores.mbox import CHUNK
from crmpy.mail.stores.skips import LARGEST_MESSAGE, too_large

_DELIMITER = b"\x01\x01\x01\x01"


def is_mmdf(start: bytes) -> bool:
    return start.startswith((_DELIMITER + b"\n", _DELIMITER + b"\r\n"))


def split_mmdf(start: bytes, read: Read) -> Iterator[bytes]:
    """The messages of the stream that begins with `start`."""
    data = bytearray(b"\n" + start)
    searched = 0
    while True:
        end = data.find(b"\n" + _DELIMITER, searched)
        if end < 0 and (more := read(CHUNK)):
            searched = max(0, len(data) - len(_DELIMITER))
            data += more
            if searched > LARGEST_MESSAGE:
                raise too_large()
            continue
        if message := bytes(data[: end + 1 or None]).lstrip(b"\r\n"):
            yield message
        if end < 0:
            return
        del data[: end + 1 + len(_DELIMITER)]
        searched = 0
