"""Answering Prometheus at /metrics, with its library's HTTP handler behind our own guard."""

import signal
import socket
from collections.abc import Callable
from http import HTTPStatus
from socketserver import ThreadingTCPServer
from threading import BoundedSemaphore, Thread
from typing import Any
from urllib.parse import urlsplit

from prometheus_client import CollectorRegistry, MetricsHandler

from crmpy.server.processes.children import STOP_SIGNALS

# A scrape is one short request, and few programs make them.
IDLE_SECONDS = 10
MOST_AT_ONCE = 32


class _Scrape(MetricsHandler):
    server: "_Server"
    timeout = IDLE_SECONDS

    def handle(self) -> None:
        self.registry = self.server.registry
        # A Unix socket's clients have no host: its permissions have decided.
        if self.client_address and not self.server.allows(self.client_address[0]):
            self._refuse(HTTPStatus.FORBIDDEN)
        elif not self.server.room.acquire(blocking=False):
            self._refuse(HTTPStatus.SERVICE_UNAVAILABLE)
        else:
            try:
                super().handle()
            finally:
                self.server.room.release()

    def _refuse(self, status: HTTPStatus) -> None:
        """Before any request has been read."""
        self.requestline = self.request_version = self.command = ""
        self.send_error(status)

    def do_GET(self) -> None:
        if urlsplit(self.path).path == "/metrics":
            super().do_GET()
        else:
            self.send_error(HTTPStatus.NOT_FOUND)


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(
        self, listening: socket.socket, registry: CollectorRegistry, allows: Callable[[str], bool]
    ) -> None:
        super().__init__(("", 0), _Scrape, bind_and_activate=False)
        self.socket.close()
        self.socket, self.registry, self.allows = listening, registry, allows
        self.room = BoundedSemaphore(MOST_AT_ONCE)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up or talks nonsense is not worth a traceback in the mail log."""


def serve_scrapes(
    sockets: list[socket.socket], registry: CollectorRegistry, allows: Callable[[str], bool]
) -> None:
    """Until a signal says to stop."""
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    for listening in sockets:
        Thread(target=_Server(listening, registry, allows).serve_forever, daemon=True).start()
    signal.sigwait(STOP_SIGNALS)
