"""One spamd connection: one request, one reply."""

import asyncio
import os
import time
from collections.abc import Iterable
from itertools import chain
from socket import SO_ERROR, SOL_SOCKET

from crmpy.errors import InputError, UnavailableError, describe
from crmpy.mail.splice import status_value
from crmpy.server.arena import BLOCK
from crmpy.server.filter_service import FilterService
from crmpy.server.helpers.dispatcher import NOT_IN_TIME
from crmpy.server.log import cause
from crmpy.server.policy import Envelope
from crmpy.server.protocols import rspamd
from crmpy.server.protocols.connections import Connection, Dismissal, WorkerState
from crmpy.server.protocols.spamd import protocol
from crmpy.server.protocols.spamd.protocol import Parser, Refusal, Request
from crmpy.server.protocols.uploads import DirectUpload
from crmpy.server.reporter import DeliveryRecord
from crmpy.server.spool import Spool
from crmpy.verdict import SPAM, Verdict

# A lesson that has waited longer is taught only if its client proves to be there still.
FRESH_SECONDS = 2
ROUND_TRIP_SECONDS = 0.25


class SpamdConnection(Connection):
    gateway = "spamd"
    _replying = False
    # How many bytes of the reply were sent before it was known.
    _sent_ahead = 0

    def __init__(self, worker: WorkerState, may_train: bool) -> None:
        super().__init__(worker)
        self._may_train = may_train
        self._parser: Parser | None = Parser(worker.options.max_size)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.admit(transport)

    def last_words(self, why: Dismissal) -> bytes:
        if self._replying:
            return b""  # They would be taken for part of the message.
        code = os.EX_NOPERM if why is Dismissal.FORBIDDEN else os.EX_TEMPFAIL
        return Refusal(code, why.value).reply[self._sent_ahead :]

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        self.began_at = self.began_at or self.heard_at
        if self._parser:
            try:
                if request := self._parser.feed(data):
                    self._begin(request)
                elif (begun := self._parser.request) and (self._parser.length or 0) > BLOCK:
                    DirectUpload(self, begun.body, self._parser.length or 0).begin()
            except Refusal as refusal:
                self._refuse(refusal, self._parser.request)

    def eof_received(self) -> bool:
        self.client_done = True
        if self._parser and self.began_at:
            try:
                self._begin(self._parser.finish())
            except Refusal as refusal:
                self._refuse(refusal, None)
        return bool(self.task)

    def _refuse(self, refusal: Refusal, request: Request | None) -> None:
        self._parser = None
        record = self._record_of(request)
        _note_refusal(record, refusal)
        self.wire.write(refusal.reply)
        self.finish()
        self.worker.reporter.report(record)

    def _begin(self, request: Request) -> None:
        self._parser = None
        if request.verb in protocol.MESSAGE_VERBS:
            return self.start_work(self._serve(request))
        self.wire.write(protocol.PONG if request.verb == "PING" else b"")
        self.finish()

    def _record_of(self, request: Request | None) -> DeliveryRecord:
        record = DeliveryRecord(self.gateway, self.client)
        if request:
            record.size, record.is_mail = request.body.size, request.verb != "TELL"
            record.user = None if request.is_rspamc else request.headers.get("user")
        return record

    async def _serve(self, request: Request) -> None:
        record = self._record_of(request)
        reply: Iterable[bytes]
        try:
            reply = await self._answer(request, record)
        except Refusal as refusal:
            _note_refusal(record, refusal)
            reply = [refusal.reply]
        except Exception as error:
            record.end("deferred", cause(error))
            reply = [Refusal(os.EX_TEMPFAIL, "The filter is unavailable, try again later").reply]
        if self._sent_ahead:
            reply = [b"".join(reply)[self._sent_ahead :]]
        self._replying = True
        await self.send_blocks(reply)
        self.finish()
        self.worker.reporter.report(record)

    async def _answer(self, request: Request, record: DeliveryRecord) -> Iterable[bytes]:
        message, worker = request.body, self.worker
        if request.is_compressed:
            message = Spool()
            for block in request.inflated(worker.options.max_size):
                message.write(block)
                await asyncio.sleep(0)
            request.body.close()
            record.size = message.size
        if request.verb == "TELL":
            return [await self._tell(request, message, record)]
        if request.is_rspamc:
            envelope = rspamd.read_envelope(request.fields, message.size)
            record.gateway = envelope.gateway
            record.address(envelope.sender or "", envelope.recipients)
            return [(await rspamd.scan(worker, message, envelope, record)).as_legacy_reply()]
        envelope = Envelope(self.gateway, None, [record.user] if record.user else [], message.size)
        (disposition,) = await worker.judge(message, envelope, record)
        assert record.findings
        record.outcome, verdict = "judged", disposition.verdict
        spam_line = protocol.spam_header(verdict, record.findings.settings.spam_threshold)
        if request.verb not in ("PROCESS", "HEADERS"):
            body = _report(request.verb, verdict)
            size = None if body is None else len(body)
            return [protocol.verdict_head(request, spam_line, size) + (body or b"")]
        tagged = await worker.dispatcher.tagged(message, verdict, disposition.marks)
        text = tagged if request.verb == "PROCESS" else tagged.header
        blocks = text.blocks()
        return chain([protocol.verdict_head(request, spam_line, text.size) + next(blocks)], blocks)

    async def _tell(self, request: Request, message: Spool, record: DeliveryRecord) -> bytes:
        if not self._may_train:
            raise Refusal(os.EX_NOPERM, "TELL is off: it needs --spamd with --allow-tell")
        local, spam = request.lesson()
        try:
            changed = local and await self._teach(message, record.user, spam)
        except InputError as error:
            record.end("refused", describe(error))
            return Refusal(os.EX_DATAERR, "That user or message cannot be trained").reply
        done = "forgot" if spam is None else "learned-spam" if spam else "learned-ham"
        record.end(done if changed else "unchanged")
        return protocol.tell_reply(changed, spam)

    async def _teach(self, message: Spool, user: str | None, spam: bool | None) -> bool:
        """A lesson that took effect after its client had left could overwrite a later label."""
        dispatcher, job = self.worker.dispatcher, FilterService.teach
        start_by = 0 if self.worker.was_held_up() else time.monotonic() + FRESH_SECONDS
        async with dispatcher.turn_to_train(user):
            while (changed := await dispatcher.train(job, message, user, spam, start_by)) is None:
                await self._require_client()
                start_by = time.monotonic() + FRESH_SECONDS
        return bool(changed)

    async def _require_client(self) -> None:
        """spamc closes its side once it has sent, so only a byte that bounces shows it has left."""
        if not (byte := protocol.REPLY_START[self._sent_ahead :][:1]):
            raise UnavailableError(NOT_IN_TIME)
        self._sent_ahead += 1
        await self.send_blocks([byte])
        await asyncio.sleep(ROUND_TRIP_SECONDS)
        wire = self.wire
        if wire.is_closing() or wire.get_extra_info("socket").getsockopt(SOL_SOCKET, SO_ERROR):
            wire.abort()
            raise UnavailableError("the client left before its lesson was done")


def _note_refusal(record: DeliveryRecord, refusal: Refusal) -> None:
    record.end("refused", str(refusal))
    # Of mail that was never judged, the history has only what was too large.
    record.is_mail &= refusal.code == os.EX_DATAERR


def _report(verb: str, verdict: Verdict) -> bytes | None:
    match verb:
        case "SYMBOLS":
            return f"CRM114_{verdict.label.upper()}".encode()
        case "REPORT":
            return status_value(verdict) + b"\n"
        case "REPORT_IFSPAM":
            return status_value(verdict) + b"\n" if verdict.label == SPAM else b""
    return None
