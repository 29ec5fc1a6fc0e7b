"""What each HTTP listener answers: --http-scan, --http and --metrics."""

import hmac
import math
import re
import time
from urllib.parse import parse_qs

from crmpy.errors import InputError, describe
from crmpy.server import metrics
from crmpy.server.filter_service import FilterService
from crmpy.server.helpers.dispatcher import SMALL_BYTES
from crmpy.server.log import log
from crmpy.server.policy import Envelope
from crmpy.server.protocols import rspamd
from crmpy.server.protocols.connections import WorkerState
from crmpy.server.protocols.http.compression import inflated, is_compressed
from crmpy.server.protocols.http.pages import PagesClient
from crmpy.server.protocols.http.protocol import HttpRefusal, HttpRequest, HttpResponse
from crmpy.server.protocols.http.server import HttpConnection
from crmpy.server.protocols.spamd.server import SpamdConnection
from crmpy.server.reporter import DeliveryRecord
from crmpy.server.spool import Spool

LESSONS = {"/learnspam": "spam", "/learnham": "ham"}
ALREADY_LEARNED = 208
# A lesson that has waited this long is given up if its client has left.
ABANDONED_SECONDS = 1
# rspamd's port also takes its older protocol, which Exim speaks, and spamd's.
_NOT_HTTP = re.compile(rb"[A-Z_]{1,20} R?SPAMC/")
_LONGEST_START = 28


class _RspamdConnection(HttpConnection):
    async def _check(self, request: HttpRequest, record: DeliveryRecord) -> HttpResponse:
        record.is_mail = True
        message, envelope = await self._read_message(request, record)
        scan = await rspamd.scan(self.worker, message, envelope, record)
        return HttpResponse.of_json(scan.as_json(message))

    async def _read_message(
        self, request: HttpRequest, record: DeliveryRecord
    ) -> tuple[Spool, Envelope]:
        if request.method != "POST":
            raise HttpRefusal(405, "Send the message by POST.")
        headers = [(a.decode("latin-1"), b.decode(errors="replace")) for a, b in request.headers]
        envelope = rspamd.read_envelope(headers, 0)
        record.address(envelope.sender or "", envelope.recipients)
        record.queue_id = request.header(b"queue-id").decode(errors="replace")
        must_inflate, message = is_compressed(request), await self.read_body(request)
        record.began = time.monotonic()
        if must_inflate:
            message = await inflated(message, self.worker.options.max_size)
        if message.size <= SMALL_BYTES and not message.read().strip():
            raise HttpRefusal(400, "the request holds no message")
        record.size = message.size
        return message, envelope._replace(size=message.size)


class ScanConnection(_RspamdConnection):
    """--http-scan: verdicts for any allowed client, and nothing else."""

    # The first bytes, until they show which protocol this is.
    _start: bytes | None = b""

    def data_received(self, data: bytes) -> None:
        if self._parser and self._start is not None:
            data = self._start + data
            if len(data) < _LONGEST_START and b"\n" not in data:
                self._start = data
                return
            self._start = None
            if _NOT_HTTP.match(data):
                self._stop_reading()
                self.hand_to(successor := SpamdConnection(self.worker, may_train=False))
                return successor.data_received(data)
        super().data_received(data)

    async def respond(self, request: HttpRequest, record: DeliveryRecord) -> HttpResponse:
        # With no token, any site that a browser on this host visits could otherwise ask.
        if request.header(b"origin") or request.header(b"sec-fetch-site"):
            raise HttpRefusal(403, "This address is not for browsers.")
        if request.path == "/ping":
            return _pong()
        if request.path != "/checkv2":
            raise HttpRefusal(403, "This address only scans, at /checkv2. The rest is at --http.")
        return await self._check(request, record)


class AdminConnection(_RspamdConnection):
    """--http: rspamd's protocol for those who have the token, and the pages."""

    is_for_mail = False
    _learning_since = math.inf

    def __init__(self, worker: WorkerState, token: bytes, pages: PagesClient) -> None:
        super().__init__(worker)
        self._token = token
        self._pages = pages

    def check_time(self, now: float) -> None:
        # If it took effect later, it could overwrite a label given meanwhile.
        has_left = self.client_done or self.wire.is_closing()
        if has_left and now - self._learning_since > ABANDONED_SECONDS:
            log(f"{self.gateway} dropped client={self.client}: it left before its lesson was done")
            self.cancel_work()
            self.wire.abort()
        super().check_time(now)

    async def respond(self, request: HttpRequest, record: DeliveryRecord) -> HttpResponse:
        if request.path == "/ping":
            return _pong()
        if request.path != "/checkv2" and request.path not in LESSONS:
            return await self._pages.respond(self, request)
        if not hmac.compare_digest(_password(request), self._token):
            raise HttpRefusal(
                401, "The password is the token in the file http-token. --http-scan needs none."
            )
        if request.path in LESSONS:
            return await self._learn(request, record, LESSONS[request.path])
        return await self._check(request, record)

    async def _learn(
        self, request: HttpRequest, record: DeliveryRecord, label: str
    ) -> HttpResponse:
        message, _ = await self._read_message(request, record)
        user, dispatcher = record.user, self.worker.dispatcher
        self._learning_since = time.monotonic()
        try:
            async with dispatcher.turn_to_train(user):
                changed = await dispatcher.train(
                    FilterService.teach, message, user, label == "spam"
                )
        except InputError as error:
            raise HttpRefusal(400, describe(error)) from None
        finally:
            self._learning_since = math.inf
        record.end(f"learned-{label}" if changed else "unchanged")
        if changed:
            return HttpResponse.of_json({"success": True})
        known = {"success": True, "error": f"this message has been already learned as {label}"}
        return HttpResponse.of_json(known, ALREADY_LEARNED)


class MetricsConnection(HttpConnection):
    gateway = "metrics"
    is_for_mail = False

    def __init__(self, worker: WorkerState, source: metrics.Metrics) -> None:
        super().__init__(worker)
        self._source = source

    async def respond(self, request: HttpRequest, record: DeliveryRecord) -> HttpResponse:
        if request.path != "/metrics":
            return HttpResponse.of(404, b"text/plain", b"The metrics are at /metrics.\n")
        return HttpResponse.of(200, metrics.CONTENT_TYPE, self._source.text())


def _pong() -> HttpResponse:
    return HttpResponse.of(200, b"text/plain", b"pong\r\n")


def _password(request: HttpRequest) -> bytes:
    scheme, _, bearer = request.header(b"authorization").partition(b" ")
    given = request.header(b"password") or (bearer if scheme.lower() == b"bearer" else b"")
    given = given or parse_qs(request.query.decode("latin-1")).get("password", [""])[0].encode()
    return given.strip()
