"""Who may connect, how many at once, and for how long."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from enum import Enum
from functools import lru_cache
from typing import Any

from crmpy.server.handling import Reporter
from crmpy.server.log import fault, log
from crmpy.server.options import Options
from crmpy.server.processes.dispatcher import Dispatcher
from crmpy.transport.flow_control import Outlet

UNIX_CLIENT = "unix"
SWEEP_SECONDS = 0.25
# How long a client has to read our last words.
LINGER_SECONDS = 5.0
# A client that trickles a message is never idle, so the message has this many idle times in all.
IDLE_TIMES_PER_MESSAGE = 12


class Dismissal(Enum):
    FORBIDDEN = "This client is not allowed"
    CROWDED = "Too many connections, try again later"
    IDLE = "Timed out waiting for the client"
    STOPPING = "The server is stopping, try again later"


class Service:
    """One worker's connections, and what they share."""

    def __init__(self, options: Options, dispatcher: Dispatcher, reporter: Reporter) -> None:
        self.options = options
        self.dispatcher = dispatcher
        self.reporter = reporter
        self.connections: set[Connection] = set()
        self.stopping = False
        self.allows: Callable[[str], bool] = lru_cache(256)(options.allows)

    async def watch(self) -> None:
        """Enforce the time limits. One sweep for all costs less than a timer for each."""
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            now = time.monotonic()
            for connection in list(self.connections):
                connection.check_time(now)
            self.reporter.activity.save(only_if_due=True)

    async def drain(self) -> None:
        """Wait for what is in flight."""
        self.stopping = True
        deadline = time.monotonic() + self.options.stop_timeout
        while self.connections and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        for connection in list(self.connections):
            connection.hang_up(Dismissal.STOPPING)


class Connection(Outlet):
    """A client of any protocol."""

    gateway = ""
    idle_factor = 1
    client = UNIX_CLIENT
    heard_at = 0.0
    # When the message in flight began, if there is one.
    began_at: float | None = None
    # The client is waiting for us, so it is not idle.
    working = False
    _closed_at: float | None = None
    _lost = False
    has_work = False
    _task: asyncio.Task[None] | None = None

    def __init__(self, service: Service) -> None:
        self.service = service

    def last_words(self, why: Dismissal) -> bytes:
        """The protocol's way of refusing to go on."""
        return b""

    def admit(self, transport: asyncio.BaseTransport) -> bool:
        """Count the connection in, or refuse it."""
        self.wire = transport  # type: ignore[assignment]
        self.heard_at = time.monotonic()
        service = self.service
        peer = transport.get_extra_info("peername")
        if isinstance(peer, tuple):
            self.client = peer[0]
            allowed = service.allows(self.client)
        else:
            # A Unix socket's permissions have decided. A TCP client without a name has gone.
            allowed = not isinstance(transport.get_extra_info("sockname"), tuple)
        if allowed and len(service.connections) < service.options.max_connections:
            service.connections.add(self)
            return True
        why = Dismissal.CROWDED if allowed else Dismissal.FORBIDDEN
        log(f"{self.gateway} refused client={self.client}: {why.value}")
        self.hang_up(why)
        return False

    def connection_lost(self, exc: Exception | None) -> None:
        Outlet.connection_lost(self, exc)
        self._lost = True
        # Work that goes on still holds its message, so it still counts.
        if not self.has_work:
            self.service.connections.discard(self)

    async def wait_to_write(self, relief: asyncio.Event) -> None:
        self.working = False
        await relief.wait()
        self.heard_at = time.monotonic()

    def start_work(self, work: Coroutine[Any, None, None]) -> None:
        """Most work never waits, and a task would add a tenth to its time: so it starts at once."""
        self.working = self.has_work = True
        guarded = self._guarded(work)

        def go_on(_: object = None) -> None:
            self._task = asyncio.get_running_loop().create_task(guarded)

        try:
            awaited = guarded.send(None)
        except StopIteration:
            return
        if awaited is None:
            go_on()
        else:
            awaited.add_done_callback(go_on)

    async def _guarded(self, work: Coroutine[Any, None, None]) -> None:
        try:
            await work
        except Exception as error:
            log(f"{self.gateway} dropped client={self.client}: internal error: {fault(error)}")
            self.wire.abort()
        finally:
            self.working = self.has_work = False
            self._task = None
            if self._lost:
                self.service.connections.discard(self)

    def hang_up(self, why: Dismissal) -> None:
        if not self.wire.is_closing():
            self.wire.write(self.last_words(why))
            self.wire.close()

    def check_time(self, now: float) -> None:
        idle_limit = self.service.options.idle_timeout * self.idle_factor
        if self.working:
            self.heard_at = now
        elif self._closed_at is not None:
            if now - self._closed_at > LINGER_SECONDS:
                self.wire.abort()
        elif self.began_at is None and self.service.stopping:
            # The pause lets a client that has only just connected start its message.
            if now - self.heard_at > SWEEP_SECONDS:
                self._closed_at = now
                self.hang_up(Dismissal.STOPPING)
        elif now - self.heard_at > idle_limit or (
            now - (self.began_at or now) > idle_limit * IDLE_TIMES_PER_MESSAGE
        ):
            if self.began_at is not None:
                log(f"{self.gateway} dropped client={self.client}: {Dismissal.IDLE.value}")
            self._closed_at = now
            self.hang_up(Dismissal.IDLE)
