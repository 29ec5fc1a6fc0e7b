"""The short way to read a file that is one plain message, as most are."""

import os
import sys

import cython
from cython.cimports.crmpy.mail.mime.header import (
    colon_of,
    ends_header,
    field_end,
    first_field,
    is_named,
)
from cython.cimports.crmpy.native import const_u8p, index, u8p
from cython.cimports.posix import fcntl, unistd

from crmpy.mail.mime.header import header_end
from crmpy.mail.splice import without_verdict
from crmpy.mail.stores.from_lines import next_from_line
from crmpy.mail.stores.mbox import holds_several
from crmpy.mail.stores.skips import LARGEST_MESSAGE

FIRST_READ = cython.declare(index, 120_000)
# `os.read` would allocate that much for each file. Threads may share this, since C's `read` keeps
# the GIL.
_BUFFER = cython.declare(bytearray, bytearray(FIRST_READ))
_ENCODING, _ON_ERROR = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
# Room for our own verdict fields, which do not count toward `enough`.
SLACK = cython.declare(index, 384)
MAIL_FIELDS = cython.declare(
    list,
    b"""return-path received from delivered-to subject message-id to mime-version
    content-type""".split(),
)


def has_mail_header(data: bytes) -> bool:
    """Whether a field that only mail has stands above the first empty line."""
    text: const_u8p = data
    size: index = len(data)
    line: index = first_field(text, size)
    name: bytes
    while not ends_header(text, size, line):
        for name in MAIL_FIELDS:
            if is_named(text, size, line, name):
                return True
        line = field_end(text, size, line)
    return False


@cython.cfunc
def _is_plain(data: bytes, may_be_mbox: cython.bint) -> cython.bint:
    text: const_u8p = data
    top: index = first_field(text, len(data))
    if not (data[:1].isalpha() and 10 in data and colon_of(text, len(data), top)):
        return False
    if top and may_be_mbox:
        # Thunderbird and Takeout put X- fields first. An IMAP server's own first message is
        # from MAILER-DAEMON.
        marked = is_named(text, len(data), top, b"x-") or data.startswith(b"From MAILER")
        if marked or (next_from_line(data, 0) >= 0 and holds_several(data)):
            return False
    return has_mail_header(data)


def read_plain(path: str, may_be_mbox: cython.bint, enough: index = 0) -> bytes | None:
    """The message in a regular file, or None if the file needs more care or cannot be read.

    It may stop at `enough` bytes, not counting verdict fields, if the header ends before that.
    """
    wanted: index = min(enough + SLACK, FIRST_READ) if enough else FIRST_READ
    name: bytes = path.encode(_ENCODING, _ON_ERROR)
    descriptor: index = fcntl.open(name, fcntl.O_RDONLY | fcntl.O_CLOEXEC)
    if descriptor < 0:
        return None
    try:
        buffer: u8p = _BUFFER
        data: bytes = buffer[: max(unistd.read(descriptor, buffer, wanted), 0)]
        if not _is_plain(data, may_be_mbox):
            return None
        if len(data) < wanted and not unistd.read(descriptor, buffer, 1):
            return data
        if may_be_mbox and data.startswith(b"From "):
            return None
        if enough and _suffices(data, enough):
            return data
        size: index = os.fstat(descriptor).st_size
        if size > LARGEST_MESSAGE:
            return None
        data = os.pread(descriptor, size, 0)
        return data if len(data) == size > 0 else None
    finally:
        unistd.close(descriptor)


@cython.cfunc
def _suffices(data: bytes, enough: index) -> cython.bint:
    whole_header = header_end(data, first_field(data, len(data))) < len(data)
    return whole_header and len(without_verdict(data)) >= enough
