"""Prometheus metrics, summed over the workers."""

import os

SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, 60)
CONTENT_TYPE = b"text/plain; version=0.0.4; charset=utf-8"


class Metrics:
    """Made before the workers are; each then keeps its counts in a file in `folder`."""

    def __init__(self, folder: str) -> None:
        # The library chooses where counts are kept when it is imported.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        import prometheus_client
        from prometheus_client import CollectorRegistry, Counter, Histogram, multiprocess

        self._generate = prometheus_client.generate_latest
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

    def text(self) -> bytes:
        return self._generate(self._registry)
