"""One spamd connection: one request, one reply."""

import asyncio
import os
import time

from crmpy.errors import InputError, describe
from crmpy.gateways.server.connections import LINGER_SECONDS, Connection, Dismissal, Service
from crmpy.gateways.server.journal import Entry, cause
from crmpy.gateways.server.judge import LARGE
from crmpy.gateways.spamd import protocol
from crmpy.gateways.spamd.protocol import Parser, Refusal, Request
from crmpy.mail.splice import header_end, status_value
from crmpy.verdict import SPAM, Verdict


class SpamdConnection(Connection):
    gateway = "spamd"
    _client_done = False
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
        if self._answered:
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
        return self.working

    def _refuse(self, refusal: Refusal) -> None:
        self._parser = None
        entry = Entry(self.gateway, self.client, None, 0)
        entry.outcome, entry.detail = "refused", str(refusal)
        self._send([refusal.reply], entry)

    def _begin(self, request: Request) -> None:
        self._parser = None
        if request.verb not in protocol.MESSAGE_VERBS:
            self._send([protocol.PONG] if request.verb == "PING" else [], None)
            return
        entry = Entry(self.gateway, self.client, request.headers.get("user"), len(request.body))
        judge = self.service.judge
        if request.verb == "TELL":
            threads = judge.training_thread
        elif entry.size >= LARGE or "compress" in request.headers:
            threads = judge.threads
        else:
            self._send(self._answer(request, entry), entry)
            return
        self.working = True
        answer = asyncio.get_running_loop().run_in_executor(threads, self._answer, request, entry)
        answer.add_done_callback(lambda done: self._send(done.result(), entry))

    def _send(self, reply: list[bytes], entry: Entry | None) -> None:
        self.working = False
        self._answered = True
        if not self.wire.is_closing():
            self.wire.writelines(reply)
            # Closing while the client still sends would reset the connection, and lose the reply.
            if self._client_done:
                self.wire.close()
            else:
                self.wire.write_eof()
        if entry:
            self.service.journal.record(entry)

    def _answer(self, request: Request, entry: Entry) -> list[bytes]:
        try:
            message = request.message(self.service.options.max_size)
            entry.size = len(message)
            if request.verb == "TELL":
                return self._tell(request, message, entry)
            judge = self.service.judge
            verdict = judge.classify(message, entry)
            spam_line = protocol.spam_header(verdict, judge.spam_threshold())
            reply = protocol.verdict_reply(
                request, spam_line, self._body(request, message, verdict)
            )
        except Refusal as refusal:
            entry.outcome, entry.detail = "refused", str(refusal)
            return [refusal.reply]
        except Exception as error:
            entry.detail = cause(error)
            return [Refusal(os.EX_TEMPFAIL, "The filter is unavailable, try again later").reply]
        entry.outcome = "judged"
        return reply

    def _body(self, request: Request, message: bytes, verdict: Verdict) -> bytes | None:
        match request.verb:
            case "PROCESS":
                return self.service.judge.tagged(message, verdict)
            case "HEADERS":
                tagged = self.service.judge.tagged(message, verdict)
                return tagged[: tagged.find(b"\n", header_end(tagged)) + 1 or None]
            case "SYMBOLS":
                return f"CRM114_{verdict.label.upper()}".encode()
            case "REPORT":
                return status_value(verdict) + b"\n"
            case "REPORT_IFSPAM":
                return status_value(verdict) + b"\n" if verdict.label == SPAM else b""
        return None

    def _tell(self, request: Request, message: bytes, entry: Entry) -> list[bytes]:
        if not self.service.options.allow_tell:
            raise Refusal(os.EX_NOPERM, "TELL is off: start crmpy serve with --allow-tell")
        local, spam = request.lesson()
        try:
            changed = local and self.service.judge.teach(message, entry.user, spam)
        except InputError as error:
            entry.outcome, entry.detail = "refused", describe(error)
            return [Refusal(os.EX_DATAERR, "That user or message cannot be trained").reply]
        done = "forgot" if spam is None else "learned-spam" if spam else "learned-ham"
        entry.outcome = done if changed else "unchanged"
        return protocol.tell_reply(changed, spam)
