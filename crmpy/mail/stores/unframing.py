"""The messages in a file of any kind, as a stream."""

import os
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BytesIO

from crmpy.errors import InputError
from crmpy.mail.mime.header import header_start, starts_with_header
from crmpy.mail.stores import dbox, emlx, mmdf
from crmpy.mail.stores.compression import Read, is_packed, unpacking
from crmpy.mail.stores.directories import Directory
from crmpy.mail.stores.folders import Named
from crmpy.mail.stores.index_files import require_text
from crmpy.mail.stores.marks import Stored
from crmpy.mail.stores.mbox import CHUNK, is_separator, split_mbox, v1_piece
from crmpy.mail.stores.mbox_marks import MboxMarks, is_folder_data
from crmpy.mail.stores.plain import has_mail_header
from crmpy.mail.stores.skips import LARGEST_MESSAGE, NotMail, too_large

_LARGEST_FORMER = 8 << 20
_EMLX_LENGTH_LINE = b"0123456789 \r"
_BLANK_LINES = b" \t\r\n"


def messages_in(
    read: Read, path: str, directory: Directory, limit: int = sys.maxsize
) -> Iterator[Stored]:
    """Raises NotMail for a file that holds none, and InputError for one that is damaged.

    A compressed file may unpack to `limit` bytes.
    """
    start = read(CHUNK)
    if not is_packed(start):
        yield from _by_format(start, read, path, directory, limit)
        return
    # The first release unpacked only gzip, and took other compressed bytes for the message.
    v1_bytes = None if start.startswith(b"\x1f") else (start := start + read(_LARGEST_FORMER))
    read = unpacking(start, read, limit)
    for stored in _by_format(read(CHUNK), read, path, directory, limit):
        stored.v1_bytes, v1_bytes = v1_bytes or stored.v1_bytes, None
        yield stored


def without_framing(kept: bytes) -> bytes:
    """The message in what the first release kept, which may be a store's whole file."""
    if not (is_packed(kept) or emlx.is_emlx(kept, "") or dbox.is_dbox(kept)):
        return kept
    try:
        return next(messages_in(BytesIO(kept).read, "", Directory(os.devnull))).message
    except InputError:
        return kept


def _read_to_end(start: bytes, read: Read) -> bytes:
    chunks = [start]
    while chunk := read(CHUNK):
        chunks.append(chunk)
        if len(chunks) * CHUNK > LARGEST_MESSAGE:
            raise too_large()
    return b"".join(chunks)


def _by_format(
    start: bytes, read: Read, path: str, directory: Directory, limit: int
) -> Iterator[Stored]:
    name = os.path.basename(path)
    start = start.removeprefix(BOM_UTF8)
    if (
        b"\n" not in start
        and b"\r\r" in start
        and starts_with_header(start.lstrip(_EMLX_LENGTH_LINE))
    ):
        raise NotMail("its lines end in CR alone; convert them to LF or CRLF")
    # The start without its blank lines.
    top = start[start.rfind(b"\n", 0, len(start) - len(start.lstrip(_BLANK_LINES))) + 1 :]
    if dbox.is_dbox(start):
        dbox.refuse_mdbox(name)
        data = _read_to_end(start, read)
        yield Stored(path, *dbox.read_dbox(data, min(limit, LARGEST_MESSAGE)), data)
    elif emlx.is_emlx(start, name):
        yield Stored(path, *emlx.read_emlx(data := _read_to_end(start, read), path), data)
    elif mmdf.is_mmdf(top):
        yield from _with_marks(mmdf.split_mmdf(top, read), path)
    elif top.startswith(b"From ") and not directory.holds_one(name) and _opens_mbox(top, path):
        yield from _with_marks(split_mbox(top, read), path)
    else:
        _require_mail(start, top, path, directory)
        message = _read_to_end(top if starts_with_header(top) else start, read)
        # The first release took a line of spaces for the header's end, and the header for the body.
        spaced = start.lstrip(b"\r\n")[:1] in (b" ", b"\t") and starts_with_header(top)
        v1_bytes = start[: len(start) - len(top)] + message if spaced else None
        if directory.thunderbird:
            yield Stored(path, *directory.thunderbird.take(message), v1_bytes)
        else:
            yield Stored(path, message, directory.marks(name), v1_bytes)


def _opens_mbox(start: bytes, path: str) -> bool:
    return type(path) is Named or is_separator(start) or has_mail_header(start)


def _require_mail(start: bytes, top: bytes, path: str, directory: Directory) -> None:
    """Raise, unless a file that is no store's may be one message."""
    if starts_with_header(top[header_start(top) :]) and has_mail_header(top):
        return
    name = os.path.basename(path)
    require_text(start, name)
    # Where only messages are kept, any field will do.
    is_among_messages = directory.holds_one(name) and starts_with_header(top)
    if not (type(path) is Named or has_mail_header(top) or is_among_messages):
        raise NotMail("text with no mail header; name the file to have it read")


def _with_marks(messages: Iterator[bytes], path: str) -> Iterator[Stored]:
    """Each message is held back until the next is found, to know whether it is alone."""
    marks = MboxMarks(path)
    held = next(messages, None)
    several = held is not None and is_folder_data(held)
    if several:
        held = next(messages, None)
    if held is None:
        raise NotMail("an empty mailbox")
    number = 0
    while held is not None:
        following, damage, number = None, None, number + 1
        try:
            following = next(messages, None)
        except (InputError, OSError) as error:
            damage = error
        several = several or bool(following or damage)
        source = f"{path}:{number}" if several else str(path)
        yield Stored(source, *marks.take(held, several), v1_piece(held))
        if damage:
            raise damage
        held = following
