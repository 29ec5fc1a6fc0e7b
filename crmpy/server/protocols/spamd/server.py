"""One spamd connection: one request, one reply."""

import asyncio
import os
import time
from collections.abc import Iterable
from itertools import chain

from crmpy.errors import InputError, describe
from crmpy.mail.splice import status_value
from crmpy.server.handling import Handling
from crmpy.server.judge import Judge
from crmpy.server.log import cause
from crmpy.server.protocols.connections import LINGER_SECONDS, Connection, Dismissal, Service
from crmpy.server.protocols.spamd import protocol
from crmpy.server.protocols.spamd.protocol import Parser, Refusal, Request
from crmpy.server.spool import Spool
from crmpy.verdict import SPAM, Verdict


class SpamdConnection(Connection):
    gateway = "spamd"
    _client_done = False
    _replying = False
    _answered = False

    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self._parser: Parser | None = Parser(service.options.max_size)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.admit(transport)

    def last_words(self, why: Dismissal) -> bytes:
        code = os.EX_NOPERM if why is Dismissal.FORBIDDEN else os.EX_TEMPFAIL
        return Refusal(code, why.value).reply

    def hang_up(self, why: Dismissal) -> None:
        if self._replying or self._answered:
            self.wire.close()
        else:
            super().hang_up(why)

    def check_time(self, now: float) -> None:
        waited = self._answered and now - self.heard_at > LINGER_SECONDS
        if waited and not self.wire.get_write_buffer_size():
            self.wire.close()
        super().check_time(now)

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        self.began_at = self.began_at or self.heard_at
        if self._parser:
            try:
                if request := self._parser.feed(data):
                    self._begin(request)
            except Refusal as refusal:
                self._refuse(refusal)

    def eof_received(self) -> bool:
        self._client_done = True
        if self._parser and self.began_at:
            try:
                self._begin(self._parser.finish())
            except Refusal as refusal:
                self._refuse(refusal)
        return self.has_work

    def _refuse(self, refusal: Refusal) -> None:
        self._parser = None
        handling = Handling(self.gateway, self.client)
        handling.end("refused", str(refusal))
        self.wire.write(refusal.reply)
        self._finish()
        self.service.reporter.report(handling)

    def _begin(self, request: Request) -> None:
        self._parser = None
        if request.verb in protocol.MESSAGE_VERBS:
            return self.start_work(self._serve(request))
        self.wire.write(protocol.PONG if request.verb == "PING" else b"")
        self._finish()

    def _finish(self) -> None:
        self._answered = True
        # Closing while the client still sends would reset the connection, and lose the reply.
        if self._client_done:
            self.wire.close()
        elif not self.wire.is_closing():
            self.wire.write_eof()

    async def _serve(self, request: Request) -> None:
        handling = Handling(self.gateway, self.client, request.body.size)
        handling.user = request.headers.get("user")
        reply: Iterable[bytes]
        try:
            reply = await self._answer(request, handling)
        except Refusal as refusal:
            handling.end("refused", str(refusal))
            reply = [refusal.reply]
        except Exception as error:
            handling.end("deferred", cause(error))
            reply = [Refusal(os.EX_TEMPFAIL, "The filter is unavailable, try again later").reply]
        # Last words from here on would be taken for part of the message.
        self._replying = True
        await self.send_blocks(reply)
        self._finish()
        self.service.reporter.report(handling)

    async def _answer(self, request: Request, handling: Handling) -> Iterable[bytes]:
        message, dispatcher = request.body, self.service.dispatcher
        if request.is_compressed:
            message = Spool()
            for block in request.inflated(self.service.options.max_size):
                message.write(block)
                await asyncio.sleep(0)
            request.body.close()
            handling.size = message.size
        if request.verb == "TELL":
            return [await self._tell(request, message, handling)]
        findings = await dispatcher.examine(message, dispatcher.users_of([handling.user]))
        handling.findings, handling.outcome = findings, "judged"
        verdict = handling.verdict = findings.verdicts[0]
        spam_line = protocol.spam_header(verdict, dispatcher.judge.settings.spam_threshold)
        if request.verb not in ("PROCESS", "HEADERS"):
            body = _report(request.verb, verdict)
            size = None if body is None else len(body)
            return [protocol.verdict_head(request, spam_line, size) + (body or b"")]
        tagged = await dispatcher.tagged(message, verdict, dispatcher.marks(findings))
        text = tagged if request.verb == "PROCESS" else tagged.header
        blocks = text.blocks()
        return chain([protocol.verdict_head(request, spam_line, text.size) + next(blocks)], blocks)

    async def _tell(self, request: Request, message: Spool, handling: Handling) -> bytes:
        if not self.service.options.allow_tell:
            raise Refusal(os.EX_NOPERM, "TELL is off: start crmpy serve with --allow-tell")
        local, spam = request.lesson()
        user, train = handling.user, self.service.dispatcher.train
        try:
            changed = local and await train(user, Judge.teach, message, user, spam)
        except InputError as error:
            handling.end("refused", describe(error))
            return Refusal(os.EX_DATAERR, "That user or message cannot be trained").reply
        done = "forgot" if spam is None else "learned-spam" if spam else "learned-ham"
        handling.end(done if changed else "unchanged")
        return protocol.tell_reply(changed, spam)


def _report(verb: str, verdict: Verdict) -> bytes | None:
    match verb:
        case "SYMBOLS":
            return f"CRM114_{verdict.label.upper()}".encode()
        case "REPORT":
            return status_value(verdict) + b"\n"
        case "REPORT_IFSPAM":
            return status_value(verdict) + b"\n" if verdict.label == SPAM else b""
    return None
