"""One worker process: an event loop that serves every listener."""

import asyncio
import signal
from collections.abc import Callable
from functools import partial
from typing import Any

import uvloop

from crmpy.gateways import handover
from crmpy.server.arena import own_arena
from crmpy.server.helpers.dispatcher import Dispatcher
from crmpy.server.helpers.pages import PagesProcess
from crmpy.server.log import fault, log
from crmpy.server.metrics import Metrics
from crmpy.server.options import ServerOptions
from crmpy.server.processes.children import STOP_SIGNALS
from crmpy.server.protocols.connections import Connection, WorkerState
from crmpy.server.protocols.handover import HandoverConnection
from crmpy.server.protocols.http.endpoints import AdminConnection, MetricsConnection, ScanConnection
from crmpy.server.protocols.http.pages import PagesClient
from crmpy.server.protocols.milter.server import MilterConnection
from crmpy.server.protocols.smtp.server import LmtpConnection, SmtpConnection
from crmpy.server.protocols.spamd.server import SpamdConnection
from crmpy.server.reporter import DeliveryReporter
from crmpy.server.spool import keep_freed_memory
from crmpy.server.token import read_token
from crmpy.transport.addresses import BACKLOG, Listener
from crmpy.transport.relay import Relay, own_name

# After --stop-timeout, the time in which a process must end.
GRACE_SECONDS = 2


class Worker:
    """Made once, so that bad settings stop the server at the start; then run in each process."""

    def __init__(
        self,
        directory: str,
        options: ServerOptions,
        dispatcher: Dispatcher,
        metrics: Metrics | None,
        pages: PagesProcess | None,
    ) -> None:
        self._state = state = WorkerState(options, dispatcher, DeliveryReporter(directory, metrics))
        self._relay: Relay | None = None
        self._factories: dict[str, Callable[[], Connection]] = {
            "spamd": partial(SpamdConnection, state, options.allow_tell),
            "milter": partial(MilterConnection, state),
            "http_scan": partial(ScanConnection, state),
            "pipe": partial(HandoverConnection, state, handover.greeting(directory)),
        }
        if options.relay:
            tls = options.client_tls()
            self._relay = Relay(options.relay, tls, options.relay_timeout, options.xclient)
            proxy = (state, self._relay, own_name(), options.server_tls())
            self._factories["smtp"] = partial(SmtpConnection, *proxy)
            self._factories["lmtp"] = partial(LmtpConnection, *proxy)
        if pages:
            token, client = read_token(directory), PagesClient(pages.workers_end)
            self._factories["http"] = partial(AdminConnection, state, token, client)
        if metrics:
            self._factories["metrics"] = partial(MetricsConnection, state, metrics)

    def run(self, listeners: list[Listener], lifeline: int) -> None:
        """Serve until a signal comes or `lifeline`, a pipe, is closed at its other end."""
        keep_freed_memory()
        own_arena()  # Later, there may be no file left to open.
        try:
            uvloop.run(self._serve(listeners, lifeline))
        finally:
            self._state.reporter.flush()

    async def _serve(self, listeners: list[Listener], lifeline: int) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(_log_stray_error)
        stop = asyncio.Event()
        loop.add_reader(lifeline, stop.set)
        for number in STOP_SIGNALS:
            loop.add_signal_handler(number, stop.set)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        servers = [
            await loop.create_server(self._factories[it.protocol], sock=it.socket, backlog=BACKLOG)
            for it in listeners
        ]
        watcher = asyncio.create_task(self._state.watch())
        await stop.wait()
        loop.remove_reader(lifeline)
        # Ends the process even if it waits for a disk.
        signal.setitimer(signal.ITIMER_REAL, self._state.options.stop_timeout + GRACE_SECONDS)
        for server in servers:
            server.close()
        # A connection that was accepted a moment ago has yet to be counted.
        await asyncio.sleep(0.01)
        await self._state.drain()
        watcher.cancel()
        if self._relay:
            self._relay.close()


def _log_stray_error(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    error = context.get("exception")
    if not isinstance(error, OSError):
        log(f"internal error: {fault(error) if error else context['message']}")
    elif not isinstance(error, ConnectionError):
        log(f"network error: {error}")
