"""Reading mail from wherever users keep it: files, mboxes, Maildirs, folders, standard input."""

import os
import sys
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator
from io import BufferedIOBase, BytesIO
from stat import S_ISDIR

from crmpy.errors import InputError
from crmpy.mail.header import starts_with_header
from crmpy.mail.mbox import CHUNK, LARGEST_MESSAGE, holds_several, split_mbox, too_large

OnSkip = Callable[[str, str], None]
Mail = tuple[str, bytes]

STANDARD_INPUT = "-"
_FIRST_READ = 120_000
_GZIP = b"\x1f\x8b"
_MAILDIR_PARTS = ("cur", "new")


def read_mail(paths: Iterable[str | os.PathLike[str]], on_skip: OnSkip) -> Iterator[Mail]:
    """(source, message) for all the mail in `paths`; with none, in standard input.

    What is not mail goes to on_skip(source, why). A missing path raises before anything is read.
    """
    for path in list_files(paths, on_skip):
        yield from read_file(path, on_skip)


def list_files(paths: Iterable[str | os.PathLike[str]], on_skip: OnSkip) -> Iterator[str]:
    named = [os.fspath(path) for path in paths] or [STANDARD_INPUT]
    folders = {path for path in named if path != STANDARD_INPUT and S_ISDIR(os.stat(path).st_mode)}
    for path in named:
        if path in folders:
            yield from _folder_files(path, on_skip)
        else:
            yield path


def _folder_files(folder: str, on_skip: OnSkip) -> Iterator[str]:
    parts = [part for part in _MAILDIR_PARTS if os.path.isdir(os.path.join(folder, part))]
    names = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if parts:
                if entry.name not in (*parts, "tmp"):
                    on_skip(entry.path, "not in the Maildir's cur/ or new/")
            elif entry.name.startswith("."):
                on_skip(entry.path, "hidden")
            elif entry.is_file():
                names.append(entry.name)
            else:
                # A subfolder may well be the Junk folder inside a folder of good mail.
                on_skip(entry.path, "a subfolder: name it" if entry.is_dir() else "not a file")
    names.sort()
    prefix = os.path.join(folder, "")
    yield from (prefix + name for name in names)
    for part in parts:
        yield from _folder_files(prefix + part, on_skip)


def read_file(path: str, on_skip: OnSkip) -> Iterator[Mail]:
    """The mail in one file. An mbox's messages are named PATH:1, PATH:2 and so on."""
    try:
        messages = _messages(path)
        first = next(messages)
        second = next(messages, None)
        if second is None:
            yield path, first
            return
        yield f"{path}:1", first
        yield f"{path}:2", second
        for number, message in enumerate(messages, 3):
            yield f"{path}:{number}", message
    except _NotMail as error:
        on_skip(path, str(error))
    except FileNotFoundError:
        on_skip(path, "moved or deleted meanwhile")
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class _NotMail(Exception):
    pass


def _messages(path: str) -> Iterator[bytes]:
    descriptor = os.dup(sys.stdin.fileno()) if path == STANDARD_INPUT else os.open(path, 0)
    try:
        # Most files are one small message, and a file object would double the cost of reading.
        data = os.read(descriptor, _FIRST_READ)
        more = os.read(descriptor, 1)
        if _is_plain_message(data):
            if not more:
                yield data
                return
            size = 0 if path == STANDARD_INPUT else os.fstat(descriptor).st_size
            if len(data) < size <= LARGEST_MESSAGE and not data.startswith(b"From "):
                yield os.pread(descriptor, size, 0)
                return
        with open(descriptor, "rb", closefd=False) as rest:
            yield from _split(_Rewound(data + more, rest), path)
    finally:
        os.close(descriptor)


def _is_plain_message(data: bytes) -> bool:
    tidy = data[:1].isalpha() and starts_with_header(data) and data.find(b"\n") > 0
    return tidy and not holds_several(data)


class _Rewound(BufferedIOBase):
    """A stream with the bytes already taken from it put back in front."""

    def __init__(self, taken: bytes, rest: BufferedIOBase) -> None:
        self._taken = BytesIO(taken)
        self._rest = rest

    def read(self, size: int | None = -1) -> bytes:
        data = self._taken.read(size)
        return data + self._rest.read(size - len(data) if size and size > 0 else size)


def _split(stream: BufferedIOBase, path: str) -> Iterator[bytes]:
    start = stream.read(CHUNK)
    if not start.startswith(_GZIP):
        yield from _split_plain(start, stream, path)
        return
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=_Rewound(start, stream)) as inflated:
            yield from _split_plain(inflated.read(CHUNK), inflated, path)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"damaged gzip data ({error})") from None


def _split_plain(start: bytes, stream: BufferedIOBase, path: str) -> Iterator[bytes]:
    start = start.removeprefix(BOM_UTF8)
    if b"\n" not in start and b"\r\r" in start and starts_with_header(start):
        raise _NotMail("its lines end in CR alone; convert them to LF or CRLF")
    if starts_with_header(start.lstrip(b"\r\n")):
        start = start.lstrip(b"\r\n")
    elif start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise _NotMail("saved as UTF-16; save the raw message, or use UTF-8")
    elif b"\0" in start[:1024]:
        raise _NotMail("binary data, not mail")
    elif not start.strip():
        raise _NotMail("empty")
    if start.startswith(b"From ") and not _is_one_message(path):
        yield from split_mbox(start, stream.read)
        return
    chunks = [start]
    while chunk := stream.read(CHUNK):
        chunks.append(chunk)
        if len(chunks) * CHUNK > LARGEST_MESSAGE:
            raise too_large()
    yield b"".join(chunks)


def _is_one_message(path: str) -> bool:
    """Such files may start with a `From ` line and quote another without being an mbox."""
    in_maildir = os.path.basename(os.path.dirname(path)) in _MAILDIR_PARTS
    return in_maildir or path.lower().endswith(".eml")
