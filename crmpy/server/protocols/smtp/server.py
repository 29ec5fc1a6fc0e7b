"""The client's side of the proxy. aiosmtpd reads the commands; those that carry mail are ours.

Its own would tidy the addresses, refuse DSN and long lines, and answer 500 to an exception.
"""

import asyncio
import logging
import ssl
import sys
import time
from collections import defaultdict

from aiosmtpd.smtp import SMTP

from crmpy.errors import UnavailableError
from crmpy.server.log import cause, log
from crmpy.server.protocols.connections import Connection, Dismissal, WorkerState
from crmpy.server.protocols.replies import OK, TOO_LARGE, TRY_LATER, with_status_codes
from crmpy.server.protocols.smtp.data import read_data
from crmpy.server.protocols.smtp.delivery import deliver
from crmpy.server.protocols.smtp.transaction import Transaction
from crmpy.server.reporter import DeliveryRecord
from crmpy.server.spool import Spool
from crmpy.transport.envelope import Path, as_sent, is_one_line
from crmpy.transport.relay import Relay

# It would log the client's lines, which may be mail.
logging.getLogger("mail.log").disabled = True

LONGEST_COMMAND = 4096
MOST_XFORWARDS = 16
# A client that pipelines is served this many commands before the others have their turn.
COMMANDS_IN_A_TURN = 64
# Even with --after-queue, one message may not fill the disk.
LARGEST_CARRIED = 2 << 30
# Offered only if the next hop offers them. While it is unknown, all are.
CARRIED = {
    b"8BITMIME": b"8BITMIME",
    b"SMTPUTF8": b"SMTPUTF8",
    b"DSN": b"DSN",
    b"XFORWARD": b"XFORWARD NAME ADDR PROTO HELO SOURCE PORT IDENT",
}
_COMMANDS = ("MAIL", "RCPT", "DATA", "RSET", "NOOP", "VRFY", "QUIT", "STARTTLS", "XFORWARD")
_DISMISSALS = {
    Dismissal.FORBIDDEN: "554 5.7.1",
    Dismissal.CROWDED: "421 4.3.2",
    Dismissal.IDLE: "421 4.4.2",
    Dismissal.STOPPING: "421 4.3.2",
}


class SmtpConnection(SMTP, Connection):
    gateway = "smtp"
    greetings: tuple[str, ...] = ("EHLO", "HELO")
    own_extensions: tuple[bytes, ...] = (b"PIPELINING",)
    # The reader's limit, which is how much of a message it takes in at once.
    line_length_limit = 128 << 10
    command_size_limit = LONGEST_COMMAND
    command_size_limits = defaultdict(lambda: LONGEST_COMMAND)  # noqa: RUF012

    def __init__(
        self, worker: WorkerState, relay: Relay, name: str, tls: ssl.SSLContext | None
    ) -> None:
        Connection.__init__(self, worker)
        loop = asyncio.get_running_loop()
        ident = f"{'LMTP' if self.gateway == 'lmtp' else 'ESMTP'} crmpy"
        SMTP.__init__(self, _NoHooks(), hostname=name, ident=ident, enable_SMTPUTF8=True, loop=loop)
        self._relay = relay
        # Set until STARTTLS has been done.
        self._tls = tls
        self._offered: set[bytes] | None = None
        self._forwarded: list[bytes] = []
        self._transaction: Transaction | None = None
        self._replies_given = 0
        # The last that the client named, for the history.
        self._sender = ""
        self._recipient: list[str] = []

    def __dir__(self) -> list[str]:
        """aiosmtpd finds the commands here, for each connection. This leaves out AUTH."""
        return [sys.intern(f"smtp_{command}") for command in (*self.greetings, *_COMMANDS)]

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if self.admit(transport):
            SMTP.connection_made(self, transport)

    def connection_lost(self, error: Exception | None) -> None:
        Connection.connection_lost(self, error)
        if self._handler_coroutine:
            self._reset()
            asyncio.StreamReaderProtocol.connection_lost(self, error)
            self._handler_coroutine.cancel()
            self.transport = None

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        SMTP.data_received(self, data)

    def eof_received(self) -> bool:
        return False

    def last_words(self, why: Dismissal) -> bytes:
        return f"{_DISMISSALS[why]} {why.value}\r\n".encode()

    def _reset_timeout(self, duration: float | None = None) -> None:
        """`Connection` keeps the time: aiosmtpd's timer runs on through a long message."""

    async def push(self, status: str | bytes) -> None:
        self.working = False
        if not self.wire.is_closing():
            self.wire.write((as_sent(status) if isinstance(status, str) else status) + b"\r\n")
            if self.wire.get_write_buffer_size():
                await self._writer.drain()
        self._replies_given += 1
        if not self._replies_given % COMMANDS_IN_A_TURN:
            await asyncio.sleep(0)

    async def handle_exception(self, error: Exception) -> str:
        self._report_early("deferred", cause(error))
        return TRY_LATER.decode()

    def _report_early(self, outcome: str, detail: str, size: int = 0) -> None:
        """Of a message that is turned away before its text has come."""
        record = DeliveryRecord(self.gateway, self.client, size)
        record.address(self._sender, self._recipient)
        record.end(outcome, detail)
        self.worker.reporter.report(record)

    async def smtp_HELO(self, hostname: str) -> None:
        if not hostname:
            return await self.push(b"501 5.5.4 Syntax: HELO hostname")
        self._reset()
        self._offered = set()
        await self.push(f"250 {self.hostname}")

    async def smtp_EHLO(self, hostname: str) -> None:
        if not hostname:
            return await self.push(f"501 5.5.4 Syntax: {self.greetings[0]} hostname")
        self._reset()
        self.working = True
        try:
            theirs = await self._relay.extensions()
        except UnavailableError:
            theirs = CARRIED
        options = self.worker.options
        self._offered = theirs.keys() & CARRIED.keys()
        lines = [self.hostname.encode(), *self.own_extensions]
        lines += [theirs[keyword] for keyword in sorted(self._offered)]
        lines += [b"STARTTLS"] if self._tls else []
        size = b"SIZE" if options.after_queue else b"SIZE %d" % options.max_size
        offers = b"".join(b"250-" + line + b"\r\n" for line in lines) + b"250 " + size
        await SmtpConnection.push(self, offers)

    async def smtp_STARTTLS(self, arg: str) -> None:
        if not self._tls or arg:
            return await self.push(b"502 5.5.1 STARTTLS is not available")
        tls, self._tls, self._offered = self._tls, None, None
        self._reset()
        # What came before the handshake could be anybody's.
        self.wire.pause_reading()
        self._reader._buffer.clear()  # type: ignore[attr-defined]
        await self.push(b"220 2.0.0 Ready to start TLS")
        try:
            await self._writer.start_tls(tls)
        except OSError:
            log(f"{self.gateway} dropped client={self.client}: the TLS handshake failed")
            self.wire.abort()
            return self.connection_lost(None)
        self.wire = self.transport = self._writer.transport  # type: ignore[assignment]
        self._reader._transport = self.wire  # type: ignore[attr-defined]

    async def smtp_XFORWARD(self, arg: str | None) -> None:
        if self._transaction or len(self._forwarded) >= MOST_XFORWARDS:
            return await self.push(b"503 5.5.1 XFORWARD is out of place")
        if not arg or not is_one_line(arg):
            return await self.push(b"501 5.5.4 Syntax: XFORWARD attribute=value")
        self._forwarded.append(as_sent(arg))
        await self.push(OK)

    async def smtp_RSET(self, arg: str) -> None:
        self._reset()
        await self.push(OK)

    async def smtp_MAIL(self, arg: str | None) -> None:
        options = self.worker.options
        if self.worker.stopping and not self._transaction:
            return self.hang_up(Dismissal.STOPPING)
        if self._tls and options.require_tls:
            return await self.push(b"530 5.7.0 Send STARTTLS first")
        if self._offered is None:
            return await self.push(f"503 5.5.1 Send {self.greetings[0]} first")
        if self._transaction:
            return await self.push(b"503 5.5.1 MAIL was already given")
        try:
            sender = Path("FROM", arg or "")
        except ValueError:
            return await self.push(b"501 5.1.7 Syntax: MAIL FROM:<address>")
        self._sender, self._recipient = sender.address, []
        if sender.declared_size > options.max_size and not options.after_queue:
            self._report_early("refused", TOO_LARGE.decode(), sender.declared_size)
            return await self.push(TOO_LARGE)
        self._transaction = Transaction(self._relay, sender, self._offered, self.gateway == "lmtp")
        self.began_at, self.working = time.monotonic(), True
        reply = TRY_LATER
        try:
            reply = await self._transaction.begin(self._forwarded)
        finally:
            if not reply.startswith(b"2"):
                self._reset()
        await self.push(reply)

    async def smtp_RCPT(self, arg: str | None) -> None:
        if not self._transaction:
            return await self.push(b"503 5.5.1 Send MAIL first")
        try:
            recipient = Path("TO", arg or "")
        except ValueError:
            return await self.push(b"501 5.1.3 Syntax: RCPT TO:<address>")
        self.working, self._recipient = True, [recipient.address]
        await self.push(await self._transaction.add(recipient))

    async def smtp_DATA(self, arg: str) -> None:
        transaction = self._transaction
        if not transaction or not transaction.recipients:
            return await self.push(b"503 5.5.1 No recipient has been accepted")
        if arg:
            return await self.push(b"501 5.5.4 Syntax: DATA")
        await self.push(b"354 End data with <CR><LF>.<CR><LF>")
        record, message = DeliveryRecord(self.gateway, self.client), Spool()
        record.address(transaction.sender.address, [it.address for it in transaction.recipients])
        try:
            await self._take_message(transaction, message, record)
        except asyncio.CancelledError:
            if not record.reported:
                record.end("dropped", "the connection was lost")
                self.worker.reporter.report(record)
            raise
        finally:
            message.close()
            self._reset()

    async def _take_message(
        self, transaction: Transaction, message: Spool, record: DeliveryRecord
    ) -> None:
        options = self.worker.options
        limit = LARGEST_CARRIED if options.after_queue else options.max_size
        async for block in read_data(self._reader):
            if record.size <= limit:
                message.write(block)
            record.size += len(block)
        record.began = time.monotonic()
        self.working = True
        if record.size > limit:
            record.excerpt = await self.worker.dispatcher.excerpt(message)
            record.end("refused", TOO_LARGE.decode())
            self.worker.reporter.report(record)
            return await self._answer([TOO_LARGE] * len(transaction.recipients))
        async for replies in deliver(self.worker, transaction, message, record):
            await self._answer(replies)
            self.working = True
        self.working = False

    async def _answer(self, replies: list[bytes]) -> None:
        await self.push(b"\r\n".join(replies) if self.gateway == "lmtp" else replies[0])

    def _reset(self) -> None:
        if self._transaction:
            self._transaction.abandon()
        self._transaction = self.began_at = None
        self._forwarded = []


class LmtpConnection(SmtpConnection):
    gateway = "lmtp"
    greetings = ("LHLO",)
    # RFC 2033 requires both.
    own_extensions = (b"PIPELINING", b"ENHANCEDSTATUSCODES")
    smtp_LHLO = SmtpConnection.smtp_EHLO

    async def push(self, status: str | bytes) -> None:
        """RFC 2034: every reply but the banner and the one to LHLO has an enhanced code."""
        reply = as_sent(status) if isinstance(status, str) else status
        await super().push(with_status_codes(reply) if self._replies_given else reply)


class _NoHooks:
    def __dir__(self) -> list[str]:
        return []
