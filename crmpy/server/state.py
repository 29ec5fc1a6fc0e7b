"""What servers leave in the database's folder for `crmpy status`: who runs, and how mail fares.

None of it is needed to filter, so a failure to write it is ignored, and so is a damaged file.
"""

import fcntl
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from glob import glob
from typing import Any

from crmpy.database.files import make_subfolder, remove
from crmpy.server.options import MAIL_PROTOCOLS

FOLDER = "servers"
ACTIVITY = "activity.json"
FORMAT = 1
# While all is well, a worker writes down the time of its last message this often.
SAVE_SECONDS = 10


@dataclass
class ServerRecord:
    """One run of `crmpy serve`. It stays after the run, until another takes over its work."""

    # Pairs of a protocol and an address.
    listeners: list[list[str]]
    relay: str | None
    # The options of its command line, as text.
    typed: dict[str, Any]
    started: float
    # None after a crash too.
    stopped: float | None = None
    running: bool = False
    path: str = ""

    @property
    def duties(self) -> set[str]:
        """The protocols that it was run for: those for mail if it has any."""
        protocols = {protocol for protocol, _ in self.listeners}
        return protocols & set(MAIL_PROTOCOLS) or protocols & {"http"}


@dataclass
class MailActivity:
    last_message: float | None = None
    # How many in a row were deferred, up to the latest.
    deferred: int = 0
    deferred_at: float = 0.0
    deferral_reason: str = ""
    # Whether the next hop only said "try later", as it may of one full mailbox.
    by_next_hop: bool = False
    # How many in a row the classifier failed on, up to the latest.
    unscored: int = 0


@dataclass
class ActivityWriter:
    """One worker's view of the mail. With several workers, the last to write is believed."""

    directory: str
    activity: MailActivity = field(default_factory=MailActivity)
    _save_at: float = 0.0
    _unsaved: bool = False

    def note_judged(self, failure: str) -> None:
        activity = self.activity
        if failure or activity.deferred or activity.unscored:
            activity.deferred, activity.unscored = 0, activity.unscored + 1 if failure else 0
            self._save_at = 0.0
        activity.last_message, self._unsaved = time.time(), True

    def note_deferred(self, reason: str, by_next_hop: bool) -> None:
        now, in_a_row = time.time(), self.activity.deferred + 1
        self.activity = MailActivity(now, in_a_row, now, reason, by_next_hop)
        self._unsaved, self._save_at = True, 0.0

    def save(self, only_if_due: bool = False) -> None:
        if self._unsaved and not (only_if_due and time.monotonic() < self._save_at):
            self._unsaved, self._save_at = False, time.monotonic() + SAVE_SECONDS
            path = os.path.join(self.directory, FOLDER, ACTIVITY)
            with suppress(OSError):
                with open(temporary := f"{path}.{os.getpid()}", "wb") as file:
                    file.write(_encoded(asdict(self.activity)))
                os.replace(temporary, path)


def read_activity(directory: str) -> MailActivity:
    try:
        with open(os.path.join(directory, FOLDER, ACTIVITY), "rb") as file:
            return MailActivity(**_decoded(file.read()))
    except (OSError, ValueError, TypeError):
        return MailActivity()


def read_records(directory: str) -> list[ServerRecord]:
    """The oldest first."""
    records = []
    for name in glob("server-*.json", root_dir=os.path.join(directory, FOLDER)):
        path = os.path.join(directory, FOLDER, name)
        with suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
            record = ServerRecord(**_decoded(file.read()), path=path)
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                record.running = True
            records.append(record)
    return sorted(records, key=lambda record: record.started)


@contextmanager
def recorded(
    directory: str,
    listeners: Sequence[tuple[str, object]],
    relay: object,
    typed: Mapping[str, object],
) -> Iterator[ServerRecord]:
    """Record this server as running. The file's lock says so, since a lock ends with a crash."""
    pairs = [[protocol, str(address)] for protocol, address in listeners]
    record = ServerRecord(pairs, str(relay) if relay else None, dict(typed), time.time())
    descriptor = None
    # `crmpy filter` does without a server, so one that is only for that is never missed.
    if record.duties:
        with suppress(OSError):
            descriptor = _create(directory, record)
    try:
        yield record
    finally:
        if descriptor is not None:
            record.stopped = time.time()
            with suppress(OSError):
                _write(descriptor, record)
            os.close(descriptor)


def _create(directory: str, record: ServerRecord) -> int:
    make_subfolder(folder := os.path.join(directory, FOLDER))
    protocols = {protocol for protocol, _ in record.listeners}
    for earlier in read_records(directory):
        if not earlier.running and earlier.duties & protocols:
            remove(earlier.path)
    record.path = os.path.join(folder, f"server-{time.time_ns()}.json")
    descriptor = os.open(record.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    _write(descriptor, record)
    return descriptor


def _write(descriptor: int, record: ServerRecord) -> None:
    """In place, to keep the lock. A record only grows."""
    fields = {name: it for name, it in asdict(record).items() if name not in ("running", "path")}
    os.pwrite(descriptor, _encoded(fields), 0)


def _encoded(fields: dict[str, Any]) -> bytes:
    return json.dumps({"format": FORMAT, **fields}).encode()


def _decoded(text: bytes) -> dict[str, Any]:
    fields = dict(json.loads(text))
    if fields.pop("format", None) != FORMAT:
        raise ValueError("it is of another format")
    return fields
