"""The client's side of the proxy. aiosmtpd reads the commands; those that carry mail are ours.

Its own would tidy the addresses, refuse DSN and long lines, and answer 500 to an exception.
"""

import asyncio
import logging
import ssl
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator

from aiosmtpd.smtp import SMTP

from crmpy.errors import UnavailableError
from crmpy.gateways.server.connections import Connection, Dismissal, Service
from crmpy.gateways.server.journal import Entry, cause, log
from crmpy.gateways.server.replies import OK, TOO_LARGE, TRY_LATER
from crmpy.gateways.smtp.envelope import Path, as_sent, is_one_line
from crmpy.gateways.smtp.relay import Relay
from crmpy.gateways.smtp.transaction import Transaction
from crmpy.gateways.smtp.wire import BLOCK, END_OF_DATA, Unstuffer

# It would log the client's lines, which may be mail.
logging.getLogger("mail.log").disabled = True

LONGEST_COMMAND = 4096
MOST_XFORWARDS = 16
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
    # The reader's limit, which is how much of a message it takes in at once.
    line_length_limit = BLOCK
    command_size_limit = LONGEST_COMMAND
    command_size_limits = defaultdict(lambda: LONGEST_COMMAND)  # noqa: RUF012

    def __init__(
        self, service: Service, relay: Relay, name: str, tls: ssl.SSLContext | None
    ) -> None:
        Connection.__init__(self, service)
        loop = asyncio.get_running_loop()
        ident = f"{'LMTP' if self.gateway == 'lmtp' else 'ESMTP'} crmpy"
        SMTP.__init__(self, _NoHooks(), hostname=name, ident=ident, enable_SMTPUTF8=True, loop=loop)
        self._relay = relay
        # Set until STARTTLS has been done.
        self._tls = tls
        self._offered: set[bytes] | None = None
        self._forwarded: list[bytes] = []
        self._transaction: Transaction | None = None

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

    async def handle_exception(self, error: Exception) -> str:
        log(f"{self.gateway} deferred client={self.client}: {cause(error)}")
        return TRY_LATER.decode()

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
        options = self.service.options
        self._offered = theirs.keys() & CARRIED.keys()
        lines = [self.hostname.encode(), b"PIPELINING"]
        lines += [theirs[keyword] for keyword in sorted(self._offered)]
        lines += [b"STARTTLS"] if self._tls else []
        size = b"SIZE" if options.after_queue else b"SIZE %d" % options.max_size
        await self.push(b"".join(b"250-" + line + b"\r\n" for line in lines) + b"250 " + size)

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
        options = self.service.options
        if self.service.stopping and not self._transaction:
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
        if sender.declared_size > options.max_size and not options.after_queue:
            log(f"{self.gateway} refused client={self.client}: {TOO_LARGE.decode()}")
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
        self.working = True
        await self.push(await self._transaction.add(recipient))

    async def smtp_DATA(self, arg: str) -> None:
        transaction = self._transaction
        if not transaction or not transaction.recipients:
            return await self.push(b"503 5.5.1 No recipient has been accepted")
        if arg:
            return await self.push(b"501 5.5.4 Syntax: DATA")
        await self.push(b"354 End data with <CR><LF>.<CR><LF>")
        recipients = transaction.recipients
        entry = Entry(self.gateway, self.client, recipients[0] if len(recipients) == 1 else None, 0)
        blocks = self._blocks(entry)
        try:
            replies = await self._handle(transaction, blocks, entry)
        except Exception as error:
            entry.detail = cause(error)
            replies = [TRY_LATER] * len(recipients)
        except asyncio.CancelledError:
            entry.outcome, entry.detail = "dropped", "the connection was lost"
            self.service.journal.record(entry)
            raise
        async for _ in blocks:
            pass  # A refusal has to wait for the end of the message.
        self._reset()
        self.service.journal.record(entry)
        await self.push(b"\r\n".join(replies) if self.gateway == "lmtp" else replies[0])

    async def _handle(
        self, transaction: Transaction, blocks: AsyncIterator[bytes], entry: Entry
    ) -> list[bytes]:
        options = self.service.options
        pieces, rest = [], None
        async for block in blocks:
            pieces.append(block)
            if entry.size > options.max_size:
                rest = blocks
                break
        if rest and not options.after_queue:
            entry.outcome, entry.detail = "refused", TOO_LARGE.decode()
            return [TOO_LARGE] * len(transaction.recipients)
        message = b"".join(pieces)
        del pieces
        entry.began = time.monotonic()
        return await transaction.deliver(self.service.judge, message, rest, entry)

    async def _blocks(self, entry: Entry) -> AsyncIterator[bytes]:
        """The message's text, up to the final dot."""
        reader, unstuffer = self._reader, Unstuffer()
        # The CRLF that ended the DATA command is also the start of an empty message's end.
        reader._buffer[:0] = b"\r\n"  # type: ignore[attr-defined]
        last = False
        while not last:
            self.working = False
            try:
                block, last = (await reader.readuntil(END_OF_DATA))[:-3], True
            except asyncio.LimitOverrunError as overrun:
                block = await reader.readexactly(min(overrun.consumed, 2 * BLOCK))
            self.working = True
            text = unstuffer.feed(block, last)
            entry.size += len(text)
            yield text

    def _reset(self) -> None:
        if self._transaction:
            self._transaction.abandon()
        self._transaction = self.began_at = None
        self._forwarded = []


class LmtpConnection(SmtpConnection):
    gateway = "lmtp"
    greetings = ("LHLO",)
    smtp_LHLO = SmtpConnection.smtp_EHLO


class _NoHooks:
    def __dir__(self) -> list[str]:
        return []
