"""The client's side of the proxy: SMTP's commands, and LMTP's.

aiosmtpd would tidy the addresses, refuse DSN and long lines, and answer 500 to an exception.
"""

import asyncio
import ssl
import time
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar

from crmpy.errors import UnavailableError
from crmpy.server.log import cause, log
from crmpy.server.protocols.connections import Dismissal, WorkerState
from crmpy.server.protocols.replies import OK, TOO_LARGE, TRY_LATER, with_status_codes
from crmpy.server.protocols.smtp.delivery import deliver
from crmpy.server.protocols.smtp.lines import LineConnection
from crmpy.server.protocols.smtp.transaction import TOO_MANY_RECIPIENTS, Transaction
from crmpy.server.reporter import DeliveryRecord
from crmpy.server.spool import Spool
from crmpy.transport.envelope import Path, as_sent, is_one_line
from crmpy.transport.relay import Relay

MOST_XFORWARDS = 16
# More than this, and the client is speaking some other protocol, as a browser would.
MOST_UNKNOWN_COMMANDS = 4
# Even with --after-queue, one message may not fill the disk.
LARGEST_CARRIED = 2 << 30
# Offered only if the next hop offers them. While it is unknown, all are.
CARRIED = {
    b"8BITMIME": b"8BITMIME",
    b"SMTPUTF8": b"SMTPUTF8",
    b"DSN": b"DSN",
    b"XFORWARD": b"XFORWARD NAME ADDR PROTO HELO SOURCE PORT IDENT",
}
_FIXED_REPLIES = {b"NOOP": OK, b"VRFY": b"252 2.0.0 Send the mail, and it will be tried"}
_DISMISSALS = {
    Dismissal.FORBIDDEN: "554 5.7.1",
    Dismissal.CROWDED: "421 4.3.2",
    Dismissal.IDLE: "421 4.4.2",
    Dismissal.STOPPING: "421 4.3.2",
}

# Given a command's argument, it gives the reply, or None if it has replied itself.
_Handler = Callable[[Any, str], Awaitable[bytes | None]]


class SmtpConnection(LineConnection):
    gateway = "smtp"
    banner, greeting = b"ESMTP", b"EHLO"
    own_extensions: tuple[bytes, ...] = (b"PIPELINING",)

    def __init__(
        self, worker: WorkerState, relay: Relay, name: str, tls: ssl.SSLContext | None
    ) -> None:
        super().__init__(worker)
        self._relay = relay
        self._name = name.encode()
        # Set until STARTTLS has been done.
        self._tls = tls
        self._offered: set[bytes] | None = None
        self._forwarded: list[bytes] = []
        self._transaction: Transaction | None = None
        # The last that the client named, for the history.
        self._sender = ""
        self._recipients: list[str] = []

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if self.admit(transport):
            self.reply(b"220 %b %b crmpy" % (self._name, self.banner))
            self.start_work(self._converse())

    def last_words(self, why: Dismissal) -> bytes:
        return f"{_DISMISSALS[why]} {why.value}\r\n".encode()

    def answer(self, text: bytes) -> None:
        self.reply(text)

    async def _converse(self) -> None:
        unknown = 0
        try:
            while not self.wire.is_closing():
                if (line := await self.read_command()) is None:
                    self.answer(b"500 5.5.2 The command is too long")
                    continue
                verb, _, argument = line.partition(b" ")
                if handler := self.handlers.get(verb := verb.upper()):
                    await self._obey(handler, argument.strip().decode(errors="surrogateescape"))
                elif verb in _FIXED_REPLIES:
                    self.answer(_FIXED_REPLIES[verb])
                elif (unknown := unknown + 1) <= MOST_UNKNOWN_COMMANDS:
                    self.answer(b"500 5.5.1 That command is not known")
                else:
                    self.answer(b"502 5.5.1 Too many unknown commands")
                    self.wire.close()
        finally:
            self._reset()

    async def _obey(self, handler: _Handler, argument: str) -> None:
        try:
            reply = await handler(self, argument)
        except Exception as error:
            self._report_early("deferred", cause(error))
            reply = TRY_LATER
        if reply:
            self.answer(reply)

    def _report_early(self, outcome: str, detail: str, size: int = 0, reply: str = "") -> None:
        """Of a message that is turned away before its text has come."""
        record = DeliveryRecord(self.gateway, self.client, size)
        record.address(self._sender, self._recipients)
        record.end(outcome, detail)
        record.reply = reply
        self.worker.reporter.report(record)

    def _noting_deferral(self, reply: bytes) -> bytes:
        """For the next hop's reply to MAIL or RCPT."""
        if reply.startswith(b"4") and reply != TOO_MANY_RECIPIENTS:
            self._report_early("deferred", reply[:3].decode(), reply=reply.decode(errors="replace"))
        return reply

    async def _helo(self, hostname: str) -> bytes:
        if not hostname:
            return b"501 5.5.4 Syntax: HELO hostname"
        self._reset()
        self._offered = set()
        return b"250 " + self._name

    async def _ehlo(self, hostname: str) -> bytes | None:
        if not hostname:
            return b"501 5.5.4 Syntax: %b hostname" % self.greeting
        self._reset()
        try:
            theirs = await self._relay.extensions()
        except UnavailableError:
            theirs = CARRIED
        options = self.worker.options
        self._offered = theirs.keys() & CARRIED.keys()
        lines = [self._name, *self.own_extensions]
        lines += [theirs[keyword] for keyword in sorted(self._offered)]
        lines += [b"STARTTLS"] if self._tls else []
        size = b"SIZE" if options.after_queue else b"SIZE %d" % options.max_size
        self.reply(b"".join(b"250-" + line + b"\r\n" for line in lines) + b"250 " + size)
        return None

    async def _starttls(self, argument: str) -> bytes | None:
        if not self._tls or argument:
            return b"502 5.5.1 STARTTLS is not available"
        tls, self._tls, self._offered = self._tls, None, None
        self._reset()
        self.answer(b"220 2.0.0 Ready to start TLS")
        try:
            await self.start_tls(tls)
        except OSError:
            log(f"{self.gateway} dropped client={self.client}: the TLS handshake failed")
            self.wire.abort()
            self.connection_lost(None)
        return None

    async def _xforward(self, attributes: str) -> bytes:
        if self._transaction or len(self._forwarded) >= MOST_XFORWARDS:
            return b"503 5.5.1 XFORWARD is out of place"
        if not attributes or not is_one_line(attributes):
            return b"501 5.5.4 Syntax: XFORWARD attribute=value"
        self._forwarded.append(as_sent(attributes))
        return OK

    async def _rset(self, _: str) -> bytes:
        self._reset()
        return OK

    async def _quit(self, _: str) -> None:
        self.answer(b"221 2.0.0 Bye")
        self.wire.close()

    async def _mail(self, argument: str) -> bytes | None:
        options = self.worker.options
        if self._transaction:
            return b"503 5.5.1 MAIL was already given"
        if self.worker.stopping:
            self.hang_up(Dismissal.STOPPING)
            return None
        if self._tls and options.require_tls:
            return b"530 5.7.0 Send STARTTLS first"
        if self._offered is None:
            return b"503 5.5.1 Send %b first" % self.greeting
        try:
            sender = Path("FROM", argument)
        except ValueError:
            return b"501 5.1.7 Syntax: MAIL FROM:<address>"
        self._sender, self._recipients = sender.address, []
        if sender.declared_size > options.max_size and not options.after_queue:
            self._report_early("refused", TOO_LARGE.decode(), sender.declared_size)
            return TOO_LARGE
        self._transaction = Transaction(self._relay, sender, self._offered, self.gateway == "lmtp")
        self.began_at, reply = time.monotonic(), TRY_LATER
        try:
            reply = await self._transaction.begin(self._forwarded)
        finally:
            if not reply.startswith(b"2"):
                self._reset()
        return self._noting_deferral(reply)

    async def _rcpt(self, argument: str) -> bytes:
        if not self._transaction:
            return b"503 5.5.1 Send MAIL first"
        try:
            recipient = Path("TO", argument)
        except ValueError:
            return b"501 5.1.3 Syntax: RCPT TO:<address>"
        self._recipients = [recipient.address]
        return self._noting_deferral(await self._transaction.add(recipient))

    async def _data(self, argument: str) -> bytes | None:
        transaction = self._transaction
        if not transaction or not transaction.recipients:
            return b"503 5.5.1 No recipient has been accepted"
        if argument:
            return b"501 5.5.4 Syntax: DATA"
        self.answer(b"354 End data with <CR><LF>.<CR><LF>")
        record, message = DeliveryRecord(self.gateway, self.client), Spool()
        record.address(transaction.sender.address, [it.address for it in transaction.recipients])
        try:
            await self._take_message(transaction, message, record)
        except asyncio.CancelledError:
            if not record.ended:
                record.end("dropped", "the connection was lost")
                self.worker.reporter.report(record)
            raise
        finally:
            message.close()
            self._reset()
        return None

    async def _take_message(
        self, transaction: Transaction, message: Spool, record: DeliveryRecord
    ) -> None:
        options = self.worker.options
        limit = LARGEST_CARRIED if options.after_queue else options.max_size
        async for block in self.read_message():
            if record.size <= limit:
                message.write(block)
            record.size += len(block)
        record.began = time.monotonic()
        if record.size > limit:
            record.excerpt = await self.worker.dispatcher.excerpt(message)
            record.end("refused", TOO_LARGE.decode())
            self.worker.reporter.report(record)
            return self._answer_for_each([TOO_LARGE] * len(transaction.recipients))
        async for replies in deliver(self.worker, transaction, message, record):
            self._answer_for_each(replies)

    def _answer_for_each(self, replies: list[bytes]) -> None:
        self.answer(b"\r\n".join(replies) if self.gateway == "lmtp" else replies[0])

    def _reset(self) -> None:
        if self._transaction:
            self._transaction.abandon()
        self._transaction = self.began_at = None
        self._forwarded = []

    common_handlers: ClassVar[dict[bytes, _Handler]] = {
        b"MAIL": _mail,
        b"RCPT": _rcpt,
        b"DATA": _data,
        b"RSET": _rset,
        b"QUIT": _quit,
        b"STARTTLS": _starttls,
        b"XFORWARD": _xforward,
    }
    handlers: ClassVar[dict[bytes, _Handler]] = {**common_handlers, b"HELO": _helo, b"EHLO": _ehlo}


class LmtpConnection(SmtpConnection):
    gateway = "lmtp"
    banner, greeting = b"LMTP", b"LHLO"
    # RFC 2033 requires both.
    own_extensions = (b"PIPELINING", b"ENHANCEDSTATUSCODES")
    handlers: ClassVar[dict[bytes, _Handler]] = {
        **SmtpConnection.common_handlers,
        b"LHLO": SmtpConnection._ehlo,
    }

    def answer(self, text: bytes) -> None:
        """RFC 2034: every reply but the banner and the one to LHLO has an enhanced code."""
        self.reply(with_status_codes(text))
