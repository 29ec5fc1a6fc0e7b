"""uvicorn's HTTP connection, which by itself lets a request's header take any size and time."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# Room for a thousand of rspamd's Rcpt fields.
LONGEST_HEADER = 64 << 10
HEADER_SECONDS = 30


class Connection(HttpToolsProtocol):
    _header_bytes = 0
    # Set while a header is awaited.
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_header()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        awaited = self._timer
        super().data_received(data)
        if awaited and awaited is self._timer:
            self._header_bytes += len(data)
            if self._header_bytes > LONGEST_HEADER and not self.transport.is_closing():
                self.send_400_response("The request's header is too long.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._await_header()

    def on_headers_complete(self) -> None:
        self._stop_waiting()
        super().on_headers_complete()

    def _await_header(self) -> None:
        if not self._timer:
            self._header_bytes = 0
            self._timer = self.loop.call_later(HEADER_SECONDS, self.transport.close)

    def _stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
