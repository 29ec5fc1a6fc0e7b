"""What gateways and trainers call. Nothing here raises, or waits for another process."""

from __future__ import annotations

import os
import sys
import time
from binascii import b2a_base64, hexlify

from crmpy.database.configuration import read_table
from crmpy.database.files import make_subfolder
from crmpy.history import spool
from crmpy.verdict import GOOD, SPAM, UNSURE, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

# Its time stamp is when a housekeeper last began.
TIDIED = "tidied"
# A housekeeper starts when the last began this long ago, so that old rows go in time,
TIDY_SECONDS = 3600
# or when the spool is this large, which is some 15,000 messages: enough to pay for its start.
TIDY_BYTES = 4 << 20
# The last one has this long to take the spool before another is started.
PATIENCE_SECONDS = 5
RECHECK_SECONDS = 0.05
LONGEST_FIELD = 1000
MOST_RECIPIENTS = 100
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
    verdict: Verdict,
    outcome: str,
    *,
    user: str | None = None,
    sender: str = "",
    recipients: Sequence[str] = (),
    detail: str = "",
    at: float | None = None,
) -> None:
    """Note what became of a message, if `history_days` asks for that.

    `message` is as it arrived, or its `excerpt`. `user` is whose training judged it, `sender` and
    `recipients` are its envelope, and `detail` is the next hop's reply or its id in quarantine.
    `at` is its time, if that is not now.
    """
    try:
        if not (recorder := _recorder_if_on(directory)):
            return
        taken = message if isinstance(message, list) else excerpt(message, verdict.label == UNSURE)
        facts = (gateway, verdict.label, verdict.reason, outcome, detail, user or "", sender)
        envelope = "\0".join([it[:LONGEST_FIELD] for it in recipients[:MOST_RECIPIENTS]])
        recorder.append(
            spool.line(
                spool.VERDICT,
                b"%.3f" % (at or time.time()),
                b"%.2f" % verdict.pr,
                *[it[:LONGEST_FIELD].encode(errors="replace") for it in facts],
                envelope.encode(errors="replace"),
                *taken[:-1],
                taken[-1] if verdict.label == UNSURE else b"",
            )
        )
    except Exception:
        pass  # The mail matters, and its history does not.


def excerpt(message: bytes, unsure: bool) -> list[bytes]:
    """All that `record` needs of a message, for a server that reads large mail in another process.

    It is the identity, From, To and Subject, and of unsure mail as much as a classifier reads.
    """
    from crmpy.mail.abridge import abridge
    from crmpy.mail.header import field_value
    from crmpy.mail.identity import identity

    fields = [field_value(message, name)[:LONGEST_FIELD] for name in (b"from", b"to", b"subject")]
    text = b2a_base64(abridge(message), newline=False) if unsure else b""
    return [hexlify(identity(message)), *fields, text]


def note_training(
    directory: str, user: str | None, labels: Iterable[tuple[bytes, bool | None]]
) -> None:
    """Note that the messages of these identities are now spam, good or, with None, untrained."""
    name = (user or "").encode(errors="replace")
    _note(directory, ((spool.TRAINING, name, hexlify(it), LABELS[spam]) for it, spam in labels))


def note_outcome(directory: str, identity: bytes, held_as: str, outcome: str) -> None:
    """Note what became of a message that was in the quarantine under this name."""
    _note(directory, [(spool.OUTCOME, os.fsencode(held_as), hexlify(identity), outcome.encode())])


def _note(directory: str, lines: Iterable[tuple[bytes, ...]]) -> None:
    try:
        if recorder := _recorder_if_on(directory):
            recorder.append(b"".join([spool.line(*fields) for fields in lines]))
    except Exception:
        pass  # What was done stands.
