"""The log, on standard error. It never holds a message's header or body."""

import logging
import os
import time
import traceback
from functools import lru_cache

from crmpy.batches import batches
from crmpy.errors import CrmpyError, describe, printable

# With the stamps and one more line, a pipe still takes this in one piece.
_BYTES_IN_A_WRITE = 2048


@lru_cache(1)
def _stamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def log(*lines: str) -> None:
    """Each write has whole lines, so that the processes' lines do not mix."""
    stamp = _stamp(int(time.time()))
    try:
        for some in batches(lines, len, len(lines), _BYTES_IN_A_WRITE):
            os.write(2, "".join([f"{stamp} {printable(it)}\n" for it in some]).encode())
    except OSError:
        pass  # A full disk under the log is no reason to stop the mail.


class LogHandler(logging.Handler):
    """Puts the package's own warnings, as of a mistake in the settings, in the server's log."""

    def emit(self, record: logging.LogRecord) -> None:
        log(record.getMessage())


def fault(error: BaseException) -> str:
    """An unexpected exception's type and place. Its text is left out, since it may quote mail."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + place


def cause(error: BaseException) -> str:
    return describe(error) if isinstance(error, CrmpyError | OSError) else fault(error)
