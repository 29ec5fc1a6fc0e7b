"""Prometheus metrics, summed over the workers."""

import os
import socket
from collections.abc import Callable

from crmpy.errors import missing_extra

SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, 60)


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

    def add(self, gateway: str, verdict: str, outcome: str, size: int, seconds: float) -> None:
        self._messages.labels(gateway, verdict, outcome).inc()
        self._bytes.labels(gateway).inc(size)
        self._seconds.labels(gateway).observe(seconds)

    def serve(self, sockets: list[socket.socket], allows: Callable[[str], bool]) -> None:
        """Answer scrapes from the hosts that `allows`, until a signal says to stop."""
        from crmpy.server.scrapes import serve_scrapes

        serve_scrapes(sockets, self._registry, allows)
