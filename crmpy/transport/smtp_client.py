"""One connection to the next hop, which may speak SMTP or LMTP.

smtplib and aiosmtplib will not do: they rewrite the envelope or the line ends, and neither reads
LMTP's reply for each recipient.
"""

import asyncio
import os
import re
import ssl
import time
from collections.abc import Iterable

from crmpy.errors import UnavailableError
from crmpy.transport.addresses import Address
from crmpy.transport.flow_control import FlowControlledWriter
from crmpy.transport.smtp_wire import stuffed

LONGEST_REPLY = 32 << 10
# LMTP sends the replies for all the recipients at once.
MOST_UNREAD = 1 << 20
# Under stress Postfix waits 10 seconds for a command, so it hears NOOP well before that.
KEEP_ALIVE_SECONDS = 3
# RFC 5321, 4.5.3.2: 5 minutes for a command and 10 for the final dot, where giving up early
# would have the message sent twice.
TIMEOUTS_FOR_THE_DOT = 2
_REPLY = re.compile(rb"(?=([2-5]\d\d))(?:\1-[^\r\n]*+\r?\n)*+\1(?: [^\r\n]*+)?(?=\r?\n)")
_LAST_LINE = re.compile(rb"^(?!...-).*+\n", re.MULTILINE)


class SmtpClient(FlowControlledWriter):
    """Any failure closes it and raises UnavailableError."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._address = address
        self._timeout = timeout
        self._loop = asyncio.get_running_loop()
        self._unread = b""
        self._waiter: asyncio.Future[None] | None = None
        self._give_up_at = 0.0
        self._patience = timeout
        self._heard_at = 0.0
        self._noop: asyncio.Task[None] | None = None
        # A transaction is open, and waits for our own client.
        self.keep_alive = False
        self.reusable = True
        # Why it is closed, if it is.
        self.failure = ""
        self.lmtp = False
        # From each keyword of the greeting to its whole line.
        self.extensions: dict[bytes, bytes] = {}

    async def open(self, name: bytes, tls: ssl.SSLContext | None) -> None:
        address, loop = self._address, self._loop
        try:
            async with asyncio.timeout(self._timeout):
                if address.path:
                    await loop.create_unix_connection(lambda: self, address.path)
                else:
                    await loop.create_connection(lambda: self, address.host, address.port)
                self._require(await self._reply(), "a connection")
                await self.greet(name)
                if tls:
                    await self._start_tls(tls)
                    await self.greet(name)
        except OSError as error:
            raise self._fail(_cause(error)) from None
        except asyncio.CancelledError:
            self.abort()
            raise

    async def ask(self, command: bytes, success: bytes = b"2") -> bytes:
        """The reply, without its last CRLF. It starts with `success`, 4 or 5."""
        if self._noop:
            await self._noop
        self._put(command + b"\r\n")
        return await self._reply(success)

    async def send(self, blocks: Iterable[bytes], count: int) -> list[bytes]:
        """After DATA, send a message, and give the reply for each of its `count` recipients."""
        await self.send_blocks(stuffed(blocks))
        self._check_open()
        self._patience = self._timeout * TIMEOUTS_FOR_THE_DOT
        replies = [await self._reply()]
        try:
            while self.lmtp and len(replies) < count:
                replies.append(await self._reply())
        except UnavailableError:
            # Those who have their copy must not be sent another.
            replies += [b"451 4.4.2 The next hop did not answer"] * (count - len(replies))
        self._patience = self._timeout
        return replies if self.lmtp else replies * count

    def quit(self) -> None:
        """Close between commands."""
        if not self.failure and not self.wire.is_closing():
            self.wire.write(b"QUIT\r\n")
            self.wire.close()
            self.failure = "the connection was given up"

    def abort(self, why: str = "the connection was given up") -> None:
        """Close at any point. The next hop drops a message that has not had its final dot."""
        if not self.failure and hasattr(self, "wire"):
            self.wire.abort()
        self.failure = self.failure or why
        self._wake()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.wire = transport  # type: ignore[assignment]
        self._check_time()

    def connection_lost(self, exc: Exception | None) -> None:
        self.abort(_cause(exc) if exc else "it closed the connection")

    def data_received(self, data: bytes) -> None:
        self._unread += data
        self._heard_at = time.monotonic()
        if len(self._unread) > MOST_UNREAD:
            self.abort("it does not stop talking")
        self._wake()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._wake()

    async def wait_to_write(self, relief: asyncio.Event) -> None:
        while not relief.is_set():
            await self._wait()

    def _wait(self) -> asyncio.Future[None]:
        if self.failure:
            raise self._fail(self.failure)
        self._give_up_at = time.monotonic() + self._patience
        self._waiter = self._loop.create_future()
        return self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
        self._waiter = None

    def _check_time(self) -> None:
        """One slow timer costs far less than one for each reply."""
        now = time.monotonic()
        if self._waiter:
            if now > self._give_up_at:
                self.abort(_cause(TimeoutError()))
        elif self.keep_alive and not self._noop and now - self._heard_at > KEEP_ALIVE_SECONDS:
            self._noop = self._loop.create_task(self._say_noop())
        if not self.failure:
            self._loop.call_later(min(1, self._timeout / 4), self._check_time)

    async def _say_noop(self) -> None:
        try:
            if self.keep_alive and not self._waiter:
                self._put(b"NOOP\r\n")
                await self._reply()
        except UnavailableError:
            pass  # The next command finds the connection closed, and another is made.
        finally:
            self._noop = None

    def _fail(self, why: str) -> UnavailableError:
        self.abort(why)
        return UnavailableError(f"the next hop {self._address}: {why}")

    def _require(self, reply: bytes, what: str) -> None:
        if not reply.startswith(b"2"):
            raise self._fail(f"it refused {what} with {reply[:3].decode()}")

    async def greet(self, name: bytes) -> None:
        # An LMTP server must refuse EHLO, so no setting is needed to say which kind this is.
        for verb in (b"LHLO",) if self.lmtp else (b"EHLO", b"LHLO", b"HELO"):
            reply = await self.ask(verb + b" " + name)
            if not reply.startswith(b"5"):
                break
        self._require(reply, "our greeting")
        self.lmtp = verb == b"LHLO"
        lines = [line[4:].upper() for line in reply.splitlines()[1:]]
        self.extensions = {line.partition(b" ")[0]: line for line in lines}

    async def _start_tls(self, tls: ssl.SSLContext) -> None:
        self._require(await self.ask(b"STARTTLS"), "STARTTLS")
        # What came before the handshake could be anybody's.
        self._unread = b""
        host = self._address.host or "localhost"
        secure = await self._loop.start_tls(self.wire, self, tls, server_hostname=host)
        self.wire = secure or self.wire

    def _check_open(self) -> None:
        if self.failure or self.wire.is_closing():
            raise self._fail(self.failure or "it closed the connection")

    def _put(self, data: bytes) -> None:
        self._check_open()
        self.wire.write(data)

    async def _reply(self, success: bytes = b"2") -> bytes:
        while not (end := _LAST_LINE.search(self._unread, 0, LONGEST_REPLY)):
            if len(self._unread) >= LONGEST_REPLY:
                raise self._fail("its reply is too long")
            await self._wait()
        if not (reply := _REPLY.match(self._unread)):
            raise self._fail("its reply is not SMTP")
        self._unread = self._unread[end.end() :]
        # 421 ends its connection, not the client's, so it is not passed back.
        if reply[1] == b"421" or reply[1][:1] not in (success, b"4", b"5"):
            raise self._fail(f"it answered {reply[1].decode()}")
        return reply[0]


def _cause(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return str(error) or type(error).__name__
