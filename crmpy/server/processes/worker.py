"""One worker process: an event loop that serves every listener."""

import asyncio
import signal
from collections.abc import Callable
from functools import partial
from typing import Any

import uvloop

from crmpy.gateways import handover
from crmpy.server.handling import Reporter
from crmpy.server.log import fault, log
from crmpy.server.options import Options
from crmpy.server.processes.children import STOP_SIGNALS
from crmpy.server.processes.dispatcher import Dispatcher
from crmpy.server.protocols.connections import Connection, Service
from crmpy.server.protocols.handover import HandoverConnection
from crmpy.server.protocols.milter.server import MilterConnection
from crmpy.server.protocols.smtp.server import LmtpConnection, SmtpConnection
from crmpy.server.protocols.spamd.server import SpamdConnection
from crmpy.server.spool import keep_freed_memory
from crmpy.transport.addresses import BACKLOG, Listener
from crmpy.transport.relay import Relay, own_name


class Worker:
    """Made once, so that bad settings stop the server at the start; then run in each process."""

    def __init__(self, options: Options, dispatcher: Dispatcher, reporter: Reporter) -> None:
        self._service = service = Service(options, dispatcher, reporter)
        self._relay: Relay | None = None
        greeting = handover.greeting(dispatcher.judge.shared.directory)
        self._factories: dict[str, Callable[[], Connection]] = {
            "spamd": partial(SpamdConnection, service),
            "milter": partial(MilterConnection, service),
            "pipe": partial(HandoverConnection, service, greeting),
        }
        if options.relay:
            self._relay = Relay(
                options.relay, options.client_tls(), options.relay_timeout, options.xclient
            )
            proxy = (service, self._relay, own_name(), options.server_tls())
            self._factories["smtp"] = partial(SmtpConnection, *proxy)
            self._factories["lmtp"] = partial(LmtpConnection, *proxy)

    def run(self, listeners: list[Listener], lifeline: int) -> None:
        """Serve until a signal comes or `lifeline`, a pipe, is closed at its other end."""
        keep_freed_memory()
        try:
            uvloop.run(self._serve(listeners, lifeline))
        finally:
            self._service.reporter.flush()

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
        watcher = asyncio.create_task(self._service.watch())
        await stop.wait()
        loop.remove_reader(lifeline)
        # Ends the process even if it waits for the database's lock.
        signal.setitimer(signal.ITIMER_REAL, self._service.options.stop_timeout + 2)
        for server in servers:
            server.close()
        # A connection that was accepted a moment ago has yet to be counted.
        await asyncio.sleep(0.01)
        await self._service.drain()
        watcher.cancel()
        if self._relay:
            self._relay.close()


def _log_stray_error(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    error = context.get("exception")
    if not isinstance(error, OSError):
        log(f"internal error: {fault(error) if error else context['message']}")
    elif not isinstance(error, ConnectionError):
        log(f"network error: {error}")
