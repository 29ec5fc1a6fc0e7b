"""Who may connect, how many at once, and for how long."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine
from enum import Enum
from functools import lru_cache
from typing import Any

from crmpy.server.helpers.dispatcher import Dispatcher
from crmpy.server.log import fault, log
from crmpy.server.options import ServerOptions
from crmpy.server.policy import Disposition, Envelope, decide, keeping_pass
from crmpy.server.reporter import DeliveryRecord, DeliveryReporter
from crmpy.server.spool import Spool
from crmpy.transport.flow_control import FlowControlledWriter

UNIX_CLIENT = "unix"
SWEEP_SECONDS = 0.25
HELD_UP_SECONDS = 2
# How long a client has to read our last words.
LINGER_SECONDS = 5.0
# A client that trickles a message is never idle, so the message has this many idle times in all.
IDLE_TIMES_PER_MESSAGE = 12


class Dismissal(Enum):
    FORBIDDEN = "This client is not allowed"
    CROWDED = "Too many connections, try again later"
    IDLE = "Timed out waiting for the client"
    STOPPING = "The server is stopping, try again later"


class WorkerState:
    """One worker's connections, and what they share."""

    def __init__(
        self, options: ServerOptions, dispatcher: Dispatcher, reporter: DeliveryReporter
    ) -> None:
        self.options = options
        self.dispatcher = dispatcher
        self.reporter = reporter
        # Counted apart, so that browsers and scrapers cannot crowd out the mail.
        self.mail_connections: set[Connection] = set()
        self.web_connections: set[Connection] = set()
        self.stopping = False
        self._swept_at = self._held_up_at = -math.inf
        self.allows: Callable[[str], bool] = lru_cache(256)(options.allows)

    async def judge(
        self, message: Spool, envelope: Envelope, record: DeliveryRecord
    ) -> list[Disposition]:
        """What is to be done with a message. It raises if the message should be deferred."""
        found = record.findings = await self.dispatcher.examine(message, envelope)
        spam_headers, instead = found.settings.spam_headers, found.without_own_allow
        dispositions = decide(found.verdicts, envelope, self.options, spam_headers, instead)
        record.verdict = dispositions[0].verdict
        if found.found_pass:
            return [keeping_pass(it, found.found_pass, envelope) for it in dispositions]
        return dispositions

    async def watch(self) -> None:
        """Enforce the time limits. One sweep for all costs less than a timer for each."""
        while True:
            self._swept_at = time.monotonic()
            await asyncio.sleep(SWEEP_SECONDS)
            if (now := time.monotonic()) - self._swept_at > HELD_UP_SECONDS:
                self._held_up_at = now
            for connection in self.mail_connections | self.web_connections:
                connection.check_time(now)
            self.reporter.activity.save(only_if_due=True)

    def was_held_up(self) -> bool:
        """If it was just now, a request that has only now been read may be old."""
        now = time.monotonic()
        return now - self._swept_at > HELD_UP_SECONDS or now - self._held_up_at < HELD_UP_SECONDS

    async def drain(self) -> None:
        """Wait for what is in flight."""
        self.stopping = True
        deadline = time.monotonic() + self.options.stop_timeout
        while (self.mail_connections or self.web_connections) and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        for connection in self.mail_connections | self.web_connections:
            connection.hang_up(Dismissal.STOPPING)


class Connection(FlowControlledWriter):
    """A client of any protocol."""

    gateway = ""
    idle_factor = 1
    is_for_mail = True
    client = UNIX_CLIENT
    heard_at = 0.0
    # When the message in flight began, if there is one.
    began_at: float | None = None
    # The client is waiting for us, so it is not idle.
    working = False
    # What `start_work` began, until it ends.
    task: asyncio.Task[None] | None = None
    # The client has sent all that it will.
    client_done = False
    _finished_at: float | None = None
    _closed_at: float | None = None
    _lost = False

    def __init__(self, worker: WorkerState) -> None:
        self.worker = worker
        self._peers = worker.mail_connections if self.is_for_mail else worker.web_connections

    def last_words(self, why: Dismissal) -> bytes:
        """The protocol's way of refusing to go on."""
        return b""

    def admit(self, transport: asyncio.BaseTransport) -> bool:
        """Count the connection in, or refuse it."""
        self.wire = transport  # type: ignore[assignment]
        self.heard_at = time.monotonic()
        peer = transport.get_extra_info("peername")
        if isinstance(peer, tuple):
            self.client = peer[0]
            allowed = self.worker.allows(self.client)
        else:
            # A Unix socket's permissions have decided. A TCP client without a name has gone.
            allowed = not isinstance(transport.get_extra_info("sockname"), tuple)
        if allowed and len(self._peers) < self.worker.options.max_connections:
            self._peers.add(self)
            return True
        why = Dismissal.CROWDED if allowed else Dismissal.FORBIDDEN
        log(f"{self.gateway} refused client={self.client}: {why.value}")
        self.turn_away(why)
        return False

    def turn_away(self, why: Dismissal) -> None:
        self.hang_up(why)

    def hand_to(self, successor: "Connection") -> None:
        """Have another protocol take over a client that has not been answered yet."""
        self._peers.discard(self)
        self.wire.set_protocol(successor)
        successor.connection_made(self.wire)

    def connection_lost(self, exc: Exception | None) -> None:
        FlowControlledWriter.connection_lost(self, exc)
        self._lost = True
        # Work that goes on still holds its message, so it still counts.
        if not self.task:
            self._peers.discard(self)

    async def wait_to_write(self, relief: asyncio.Event) -> None:
        self.working = False
        await relief.wait()
        self.heard_at = time.monotonic()

    def start_work(self, work: Coroutine[Any, None, None]) -> None:
        self.working = True
        self.task = asyncio.create_task(self._guarded(work))

    def cancel_work(self) -> None:
        if self.task:
            # Not at once: a task that is cancelled before its first step runs no `finally`.
            asyncio.get_running_loop().call_soon(self.task.cancel)

    async def _guarded(self, work: Coroutine[Any, None, None]) -> None:
        try:
            await work
        except Exception as error:
            log(f"{self.gateway} dropped client={self.client}: internal error: {fault(error)}")
            self.wire.abort()
        finally:
            self.working, self.task = False, None
            if self._lost:
                self._peers.discard(self)
        self.work_ended()

    def work_ended(self) -> None:
        """For a protocol that may have more to read by then."""

    def finish(self) -> None:
        """End after the last reply. Closing while the client still sends could lose that reply."""
        self._finished_at = time.monotonic()
        if self.client_done:
            self.wire.close()
        elif not self.wire.is_closing():
            self.wire.write_eof()

    def hang_up(self, why: Dismissal) -> None:
        if not self.wire.is_closing():
            if self._finished_at is None:
                self.wire.write(self.last_words(why))
            self.wire.close()

    def check_time(self, now: float) -> None:
        idle_limit = self.worker.options.idle_timeout * self.idle_factor
        if self.working:
            self.heard_at = now
        elif self._closed_at is not None:
            if now - self._closed_at > LINGER_SECONDS:
                self.wire.abort()
        elif self._finished_at is not None and not self.wire.get_write_buffer_size():
            if now - self.heard_at > LINGER_SECONDS or now - self._finished_at > idle_limit:
                self.wire.close()
        elif self.began_at is None and self.worker.stopping:
            # The pause lets a client that has only just connected start its message.
            if now - self.heard_at > SWEEP_SECONDS:
                self.dismiss(Dismissal.STOPPING, now)
        elif now - self.heard_at > idle_limit or (
            now - (self.began_at or now) > idle_limit * IDLE_TIMES_PER_MESSAGE
        ):
            self.dismiss(Dismissal.IDLE, now)

    def dismiss(self, why: Dismissal, now: float) -> None:
        if self._closed_at is None:
            if self.began_at is not None:
                log(f"{self.gateway} dropped client={self.client}: {why.value}")
            self._closed_at = now
            self.hang_up(why)
