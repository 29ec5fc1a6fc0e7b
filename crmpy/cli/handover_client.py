"""`crmpy train` and `crmpy forget` for one message, done by a running server if there is one.

Doing it again here after a failure there is harmless: a message counts once, however often it is
trained.
"""

import os
import stat

from crmpy.database.location import locate
from crmpy.gateways import handover
from crmpy.gateways.teaching_terms import TeachingReply, TeachingRequest


def hand_over(request: TeachingRequest, db: str | None, paths: tuple[str, ...]) -> bool:
    """Whether it was done. If not, standard input is still whole."""
    if not os.path.exists(handover.socket_path(directory := locate(db))):
        return False
    try:
        message, taken = _peek(paths)
    except OSError:
        return False
    fields, seconds = (handover.TEACH, vars(request)), handover.TEACHING_SECONDS
    if _is_one_message(message) and (
        answer := handover.exchange(directory, fields, message, seconds)
    ):
        try:
            os.write(1, os.fsencode(TeachingReply(**answer[0]).text()))
        except OSError:
            pass  # Closed by the caller. The training stands.
        return True
    if taken:
        _put_back(message)
    return False


def _peek(paths: tuple[str, ...]) -> tuple[bytes, bool]:
    """The start of the input, and whether reading it took it away."""
    most = handover.LARGEST_MESSAGE + 1
    if paths not in ((), ("-",)):
        # Any other name may tell how the file is to be read, as in a Maildir.
        plain = len(paths) == 1 and paths[0].endswith(".eml")
        if not (plain and os.path.isfile(paths[0])):
            return b"", False
        with open(paths[0], "rb", buffering=0) as file:
            return file.read(min(most, os.fstat(file.fileno()).st_size)), False
    status = os.fstat(0)
    if stat.S_ISREG(status.st_mode):
        return os.pread(0, min(most, status.st_size), os.lseek(0, 0, os.SEEK_CUR)), False
    if not stat.S_ISFIFO(status.st_mode):
        return b"", False
    pieces, size = [], 0
    while size < most and (piece := os.read(0, 1 << 16)):
        pieces.append(piece)
        size += len(piece)
    return b"".join(pieces), True


def _is_one_message(text: bytes) -> bool:
    """Not a mailbox or an archive, which may take long and should stop when its user says."""
    name = text[:80].partition(b":")[0].replace(b"-", b"")
    return b"\nFrom " not in text if text.startswith(b"From ") else name.isalnum()


def _put_back(start: bytes) -> None:
    """Make standard input a new pipe, which a child fills with `start` and then the rest."""
    reading, writing = os.pipe()
    if os.fork():
        os.dup2(reading, 0)
        os.close(reading)
        os.close(writing)
        return
    try:
        os.close(reading)
        with open(writing, "wb") as sink:
            sink.write(start)
            while piece := os.read(0, 1 << 20):
                sink.write(piece)
    finally:
        os._exit(0)
