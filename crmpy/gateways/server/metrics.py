"""Prometheus metrics, summed over the workers."""

import asyncio
import os
import socket
from collections.abc import Callable

from crmpy.errors import missing_extra
from crmpy.gateways.server.connections import Connection, Dismissal, Service
from crmpy.gateways.server.journal import Entry

SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, 60)
LONGEST_REQUEST = 8192


class Metrics:
    """Made before the workers are; each then keeps its counts in a file in `folder`."""

    def __init__(self, folder: str) -> None:
        # The library chooses where counts are kept when it is imported.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        try:
            from prometheus_client import CollectorRegistry, Counter, Histogram, multiprocess
        except ImportError:
            raise missing_extra("metrics") from None
        self._registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        self._messages = Counter("crmpy_messages", "Messages", ["gateway", "verdict", "outcome"])
        self._bytes = Counter("crmpy_message_bytes", "Bytes of mail", ["gateway"])
        self._seconds = Histogram(
            "crmpy_message_seconds", "From last byte to answer", ["gateway"], buckets=SECONDS
        )

    def count(self, entry: Entry, seconds: float) -> None:
        verdict = entry.verdict.label if entry.verdict else "none"
        self.add(entry.gateway, verdict, entry.outcome, entry.size, seconds)

    def add(self, gateway: str, verdict: str, outcome: str, size: int, seconds: float) -> None:
        self._messages.labels(gateway, verdict, outcome).inc()
        self._bytes.labels(gateway).inc(size)
        self._seconds.labels(gateway).observe(seconds)

    def serve(self, sockets: list[socket.socket], allows: Callable[[str], bool]) -> None:
        """Answer scrapes from the hosts that `allows`, until a signal says to stop."""
        from crmpy.gateways.server.scrapes import serve_scrapes

        serve_scrapes(sockets, self._registry, allows)

    def page(self) -> bytes:
        from prometheus_client import generate_latest

        return generate_latest(self._registry)


class MetricsConnection(Connection):
    """Not the library's HTTP server, so that the same addresses, guard and limits apply."""

    gateway = "metrics"

    def __init__(self, service: Service, metrics: Metrics) -> None:
        super().__init__(service)
        self._metrics = metrics
        self._request = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.admit(transport)

    def last_words(self, why: Dismissal) -> bytes:
        return _response("403 Forbidden" if why is Dismissal.FORBIDDEN else "503 Unavailable")

    def data_received(self, data: bytes) -> None:
        self._request += data
        if b"\r\n\r\n" in self._request or len(self._request) > LONGEST_REQUEST:
            found = self._request.startswith((b"GET /metrics ", b"GET /metrics?"))
            page = _response("200 OK", self._metrics.page()) if found else _response("404 No Page")
            self.wire.write(page)
            self.wire.close()


def _response(status: str, body: bytes = b"") -> bytes:
    head = f"HTTP/1.0 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
