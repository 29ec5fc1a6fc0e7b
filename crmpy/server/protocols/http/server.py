"""One HTTP connection: a request at a time, within the bounds that every protocol has."""

import asyncio
import time

from crmpy.errors import CrmpyError
from crmpy.server.log import cause
from crmpy.server.protocols.connections import SWEEP_SECONDS, Connection, Dismissal
from crmpy.server.protocols.http.protocol import (
    HttpRefusal,
    HttpRequest,
    HttpResponse,
    RequestParser,
    too_large,
)
from crmpy.server.reporter import DeliveryRecord
from crmpy.server.spool import Spool

# From the connection's start, or the last response, to the end of the next request's header.
HEADER_SECONDS = 30
# A form's framing, around a message of the largest size.
FORM_BYTES = 16 << 10
_DISMISSALS = {Dismissal.FORBIDDEN: 403, Dismissal.IDLE: 408}


class HttpConnection(Connection):
    """A subclass gives the responses."""

    gateway = "http"
    _parser: RequestParser | None = None
    _waiting_since = 0.0
    _failure: HttpRefusal | None = None
    _more_body: asyncio.Future[None] | None = None
    _responding = False

    async def respond(self, request: HttpRequest, record: DeliveryRecord) -> HttpResponse:
        """The body may be yet to come. The record is logged if it is given an outcome."""
        raise NotImplementedError

    async def read_body(self, request: HttpRequest, framing: int = 0) -> Spool:
        """Wait for the whole body, which may be `framing` bytes over the largest message."""
        max_size = self.worker.options.max_size
        if int(request.header(b"content-length") or 0) > max_size + framing:
            raise too_large(max_size)
        if not request.is_whole and request.header(b"expect").lower() == b"100-continue":
            self.wire.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        while request.body_size <= max_size + framing:
            if request.is_whole:
                self.working = True
                return request.body
            if self._failure:
                raise self._failure
            self.working = False
            self._more_body = asyncio.get_running_loop().create_future()
            await self._more_body
        raise too_large(max_size)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if self.admit(transport):
            self._await_request()

    def turn_away(self, why: Dismissal) -> None:
        """Closing on a request that is on its way would reset the connection, reply and all."""
        self.wire.write(self.last_words(why))
        self.finish()
        asyncio.get_running_loop().call_later(SWEEP_SECONDS, self.wire.close)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_reading(HttpRefusal(400, "The request was cut short."))

    def eof_received(self) -> bool:
        self.client_done = True
        self._stop_reading(HttpRefusal(400, "The request was cut short."))
        return bool(self.task)

    def last_words(self, why: Dismissal) -> bytes:
        is_between_requests = self._parser and self.began_at is None
        if self._responding or is_between_requests:
            return b""
        refusal = HttpRefusal(_DISMISSALS.get(why, 503), f"{why.value}.")
        return b"".join(HttpResponse.of_refusal(refusal).blocks())

    def check_time(self, now: float) -> None:
        awaits_header = self._parser and not (self.task or self.wire.get_write_buffer_size())
        if awaits_header and now - self._waiting_since > HEADER_SECONDS:
            self.dismiss(Dismissal.IDLE, now)
        super().check_time(now)

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        if not (parser := self._parser):
            return
        self.began_at = self.began_at or self.heard_at
        try:
            parser.feed(data)
        except HttpRefusal as refusal:
            self._stop_reading(refusal)
        if not self.task and (parser.request.method or self._failure):
            self.start_work(self._serve(parser.request))
        self._wake()

    def _await_request(self) -> None:
        self._parser = RequestParser(self.worker.options.max_size + FORM_BYTES)
        self._waiting_since, self.began_at, self._responding = time.monotonic(), None, False

    def _stop_reading(self, why: HttpRefusal | None = None) -> None:
        if self._parser:
            self._parser.close()
        self._parser, self._failure = None, self._failure or why
        self._wake()

    def _wake(self) -> None:
        if self._more_body and not self._more_body.done():
            self._more_body.set_result(None)

    async def _serve(self, request: HttpRequest) -> None:
        record = DeliveryRecord(self.gateway, self.client)
        record.outcome, record.is_mail = "", False
        try:
            if self._failure and not request.method:
                raise self._failure
            response = await self.respond(request, record)
        except HttpRefusal as refusal:
            record.end("refused", str(refusal))
            # Of mail that was never judged, the history has only what was too large.
            record.is_mail &= refusal.status == 413
            response = HttpResponse.of_refusal(refusal)
        except (CrmpyError, OSError) as error:
            record.end("deferred", cause(error))
            response = HttpResponse.of_refusal(
                HttpRefusal(503, "crmpy is unavailable: see its log.")
            )
        keep_alive = request.keep_alive and request.is_whole and not self.worker.stopping
        if not keep_alive:
            self._stop_reading()
        request.body.close()
        self._responding = True
        await self.send_blocks(response.blocks(keep_alive, request.method != "HEAD"))
        if keep_alive and request.keep_alive and self._parser:
            self._await_request()
        else:
            self._stop_reading()
            self.finish()
        if record.outcome:
            self.worker.reporter.report(record)
