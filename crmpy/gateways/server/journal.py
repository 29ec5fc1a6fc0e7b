"""The log, on standard error. It never holds a message's header or body."""

import os
import time
import traceback
from collections.abc import Callable

from crmpy.errors import CrmpyError, describe, printable
from crmpy.verdict import Verdict

LONGEST_VALUE = 200


class Entry:
    """What became of one message."""

    verdict: Verdict | None = None
    outcome = "deferred"
    queue_id = ""
    detail = ""

    def __init__(self, gateway: str, client: str, user: str | None, size: int) -> None:
        self.gateway = gateway
        self.client = client
        self.user = user
        self.size = size
        self.began = time.monotonic()


class Journal:
    def __init__(self, count: Callable[[Entry, float], None] | None = None) -> None:
        self._count = count

    def record(self, entry: Entry) -> None:
        seconds = time.monotonic() - entry.began
        line = f"{entry.gateway} {entry.outcome} client={entry.client} bytes={entry.size}"
        if entry.verdict:
            line += f" verdict={entry.verdict.label} pr={entry.verdict.pr:.2f}"
        line += f" ms={seconds * 1000:.1f}"
        if entry.user:
            line += f" user={_quoted(entry.user)}"
        if entry.queue_id:
            line += f" queue_id={_quoted(entry.queue_id)}"
        if entry.detail:
            line += f" detail={_quoted(entry.detail)}"
        log(line)
        if self._count:
            try:
                self._count(entry, seconds)
            except OSError as error:
                log(f"cannot count for the metrics: {describe(error)}")


def log(line: str) -> None:
    """One write, so that the workers' lines do not mix."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    try:
        os.write(2, f"{now} {printable(line)}\n".encode())
    except OSError:
        pass  # A full disk under the log is no reason to stop the mail.


def fault(error: BaseException) -> str:
    """An unexpected exception's type and place. Its text is left out, since it may quote mail."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + place


def cause(error: BaseException) -> str:
    return describe(error) if isinstance(error, CrmpyError | OSError) else fault(error)


def _quoted(value: str) -> str:
    return '"' + value[:LONGEST_VALUE].replace("\\", "\\\\").replace('"', '\\"') + '"'
