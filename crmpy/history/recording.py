"""What gateways and trainers call. Nothing here raises, or waits for another process."""

from __future__ import annotations

import os
import sys
import time
from binascii import hexlify

from crmpy.database.configuration import read_table
from crmpy.database.files import make_subfolder
from crmpy.history import spool
from crmpy.verdict import GOOD, SPAM, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from crmpy.database.lesson import Lesson

# The housekeeper is a background process that opens the history, when nobody else has for a while.
# This file's time stamp is when the history was last opened, or a housekeeper last started.
TIDIED = "tidied"
# One starts when that is this long ago, so that old rows go in time.
TIDY_SECONDS = 3600
# One also starts when the spool is this large. Some 15,000 messages make its start-up cheap.
TIDY_BYTES = 4 << 20
# A housekeeper has this long to take the spool before another is started.
PATIENCE_SECONDS = 5
RECHECK_SECONDS = 0.05
LABELS = {True: SPAM.encode(), False: GOOD.encode(), None: b""}


def days_kept(directory: str) -> int:
    return int(read_table(directory).get("history_days", 0))


class _Recorder:
    """What a process remembers of one database's history between messages."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._folder = f"{directory}/{spool.FOLDER}"
        self._stamp = f"{self._folder}/{TIDIED}"
        self._on = False
        self._recheck_at = 0.0
        self._housekeeper = 0

    def is_on(self) -> bool:
        if (now := time.monotonic()) >= self._recheck_at:
            self._recheck_at = now + RECHECK_SECONDS
            self._on = days_kept(self._directory) > 0
            if os.path.exists(self._stamp):
                self._tidy_after(TIDY_SECONDS if self._on else 0)
            elif self._on:
                make_subfolder(self._folder)
                os.close(spool.open_to_append(self._stamp))
        return self._on

    def append(self, lines: bytes) -> None:
        if spool.append(self._folder, lines) > TIDY_BYTES:
            self._tidy_after(PATIENCE_SECONDS)

    def _tidy_after(self, seconds: float) -> None:
        if abs(time.time() - os.stat(self._stamp).st_mtime) < seconds or self._is_tidying():
            return
        os.utime(self._stamp)
        # Apart from our streams and our process group, so that no delivery agent waits for it.
        self._housekeeper = os.posix_spawn(
            sys.executable,
            [sys.executable, "-P", "-m", "crmpy.history", self._directory],
            os.environ,
            file_actions=[(os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_RDWR, 0) for n in range(3)],
            setpgroup=0,
            setsigmask=(),
        )

    def _is_tidying(self) -> bool:
        try:
            return bool(self._housekeeper) and not os.waitpid(self._housekeeper, os.WNOHANG)[0]
        except ChildProcessError:
            return False


_recorders: dict[str, _Recorder] = {}


def _recorder_if_on(directory: str) -> _Recorder | None:
    recorder = _recorders.get(directory) or _recorders.setdefault(directory, _Recorder(directory))
    return recorder if recorder.is_on() else None


def record(
    directory: str,
    gateway: str,
    message: bytes | list[bytes],
    verdict: Verdict | None,
    outcome: str,
    **facts: Any,
) -> None:
    """Note what became of a message, if `history_days` asks. `verdict_line` names the facts."""

    def lines() -> Iterator[Sequence[bytes]]:
        from crmpy.history.lines import verdict_line

        yield verdict_line(gateway, message, verdict, outcome, **facts)

    append_if_on(directory, lines())


def note_training(directory: str, user: str | None, lessons: Iterable[Lesson]) -> None:
    """Note that these messages are now spam, good or, with None, untrained."""

    def lines() -> Iterator[Sequence[bytes]]:
        from crmpy.history.keys import header_key_of_lesson

        name, now = (user or "").encode(errors="replace"), b"%.3f" % time.time()
        for lesson in lessons:
            identities = b" ".join(map(hexlify, lesson.identities))
            key = hexlify(header_key_of_lesson(lesson.message))
            yield spool.TRAINING, now, name, identities, key, LABELS[lesson.spam]

    append_if_on(directory, lines())


def note_outcome(
    directory: str, held_ids: Sequence[str], outcome: str, only_for: Sequence[str] = ()
) -> None:
    """Note what became of the messages that had these ids in the quarantine."""
    now = b"%.3f" % time.time()
    if held_ids:
        news = [it.encode(errors="surrogateescape") for it in (outcome, *only_for)]
        lines = ((spool.OUTCOME, now, os.fsencode(it), *news) for it in held_ids)
        append_if_on(directory, lines)


def append_if_on(directory: str, lines: Iterable[Sequence[bytes]]) -> None:
    """The lines are not even made unless a history is kept."""
    try:
        if recorder := _recorder_if_on(directory):
            recorder.append(b"".join([spool.line(*fields) for fields in lines]))
    except Exception:
        pass  # The mail matters, and its history does not.
