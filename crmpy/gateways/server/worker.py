"""One worker process: an event loop that serves every listener."""

import asyncio
import signal
import socket
from collections.abc import Callable
from functools import partial
from typing import Any

import uvloop

from crmpy.filter import Filter
from crmpy.gateways.milter.server import MilterConnection
from crmpy.gateways.server.addresses import BACKLOG, Listener
from crmpy.gateways.server.connections import Connection, Service
from crmpy.gateways.server.journal import Journal, fault, log
from crmpy.gateways.server.judge import Judge
from crmpy.gateways.server.metrics import Metrics, MetricsConnection
from crmpy.gateways.server.options import Options
from crmpy.gateways.smtp.relay import Relay
from crmpy.gateways.smtp.server import LmtpConnection, SmtpConnection
from crmpy.gateways.spamd.server import SpamdConnection

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Worker:
    """Made once, so that bad settings stop the server at the start; then run in each process."""

    def __init__(self, shared: Filter, options: Options, metrics: Metrics | None) -> None:
        self._service = service = Service(
            options, Judge(shared, options), Journal(metrics.count if metrics else None)
        )
        self._relay: Relay | None = None
        self._factories: dict[str, Callable[[], Connection]] = {
            "spamd": partial(SpamdConnection, service),
            "milter": partial(MilterConnection, service),
        }
        if metrics:
            self._factories["metrics"] = partial(MetricsConnection, service, metrics)
        if options.relay:
            # Not getfqdn, which waits for DNS.
            name = socket.gethostname()
            self._relay = Relay(options.relay, name, options.client_tls(), options.relay_timeout)
            proxy = (service, self._relay, name, options.server_tls())
            self._factories["smtp"] = partial(SmtpConnection, *proxy)
            self._factories["lmtp"] = partial(LmtpConnection, *proxy)

    def run(self, listeners: list[Listener], lifeline: int) -> None:
        """Serve until a signal comes or `lifeline`, a pipe, is closed at its other end."""
        # Once it has freed a block this large, glibc keeps memory for the next large message,
        # instead of giving it back and faulting it in again, which takes longer than judging.
        bytes(30 << 20)
        try:
            uvloop.run(self._serve(listeners, lifeline))
        finally:
            self._service.judge.close()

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
        # Ends the process even if a thread still waits for the database's lock.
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
