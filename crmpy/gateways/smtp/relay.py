"""The next hop, which may speak SMTP or LMTP, and the connections kept open to it.

smtplib and aiosmtplib will not do: they rewrite the envelope or the line ends, and neither reads
LMTP's reply for each recipient.
"""

import asyncio
import os
import re
import ssl
from collections.abc import AsyncIterator, Coroutine, Iterable
from typing import Any, TypeVar

from crmpy.errors import UnavailableError
from crmpy.gateways.server.addresses import Address
from crmpy.gateways.smtp.wire import Stuffer

Result = TypeVar("Result")

# An idle connection ties up one of Postfix's processes, so it is not kept for long.
IDLE_SECONDS = 5
MOST_REPLY_LINES = 100
_REPLY_LINE = re.compile(rb"[2-5]\d\d(?:[- ][^\r\n]*)?(?=\r?\n)")


class Link:
    """One connection. Any failure closes it and raises UnavailableError."""

    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter | None = None

    def __init__(self, address: Address, timeout: float) -> None:
        self._address = address
        self._timeout = timeout
        self.lmtp = False
        # From each keyword of the greeting to its whole line.
        self.extensions: dict[bytes, bytes] = {}

    async def open(self, name: str, tls: ssl.SSLContext | None) -> None:
        await self._guarded(self._open(name.encode(), tls))

    async def ask(self, command: bytes, success: bytes = b"2") -> bytes:
        """The reply, without its last CRLF. It starts with `success`, 4 or 5."""
        return await self._guarded(self._ask(command, success))

    async def send(self, head: bytes, rest: AsyncIterator[bytes] | None, count: int) -> list[bytes]:
        """Send a message, and give the reply for each of its `count` recipients."""
        reply = await self.ask(b"DATA", b"3")
        if not reply.startswith(b"3"):
            self.quit()
            return [reply] * count
        stuffer = Stuffer()
        if rest is not None:
            await self._write(stuffer.feed(head))
            async for text in rest:
                await self._write(stuffer.feed(text))
            head = b""
        await self._write(stuffer.feed(head, last=True))
        replies = [await self._guarded(self._reply(b"2"))]
        if not self.lmtp:
            return replies * count
        try:
            while len(replies) < count:
                replies.append(await self._guarded(self._reply(b"2")))
        except UnavailableError:
            # Those who have their copy must not be sent another.
            replies += [b"451 4.4.2 The next hop did not answer"] * (count - len(replies))
        return replies

    @property
    def is_open(self) -> bool:
        return bool(self._writer and not self._writer.is_closing() and not self._reader.at_eof())

    def quit(self) -> None:
        """Close between commands."""
        if self._writer and self.is_open:
            self._writer.write(b"QUIT\r\n")
        if self._writer:
            self._writer.close()
        self._writer = None

    def abort(self) -> None:
        """Close at any point. The next hop drops a message that has not had its final dot."""
        if self._writer:
            self._writer.transport.abort()
        self._writer = None

    async def _guarded(self, step: Coroutine[Any, Any, Result]) -> Result:
        try:
            async with asyncio.timeout(self._timeout):
                return await step
        except BaseException as error:
            self.abort()
            if isinstance(error, OSError | EOFError | asyncio.LimitOverrunError):
                raise UnavailableError(f"the next hop {self._address}: {_cause(error)}") from None
            raise

    async def _open(self, name: bytes, tls: ssl.SSLContext | None) -> None:
        address = self._address
        self._reader, writer = await (
            asyncio.open_unix_connection(address.path)
            if address.path
            else asyncio.open_connection(address.host, address.port)
        )
        self._writer = writer
        _require(await self._reply(b"2"), "a connection")
        await self._greet(name)
        if tls:
            _require(await self._ask(b"STARTTLS"), "STARTTLS")
            # What came before the handshake could be anybody's.
            self._reader._buffer.clear()  # type: ignore[attr-defined]
            await writer.start_tls(tls, server_hostname=address.host or "localhost")
            await self._greet(name)

    async def _greet(self, name: bytes) -> None:
        # An LMTP server must refuse EHLO, so no setting is needed to say which kind this is.
        for verb in (b"LHLO",) if self.lmtp else (b"EHLO", b"LHLO", b"HELO"):
            reply = await self._ask(verb + b" " + name)
            if not reply.startswith(b"5"):
                break
        _require(reply, "our greeting")
        self.lmtp = verb == b"LHLO"
        lines = [line[4:].upper() for line in reply.split(b"\r\n")[1:]]
        self.extensions = {line.partition(b" ")[0]: line for line in lines}

    async def _write(self, blocks: Iterable[bytes]) -> None:
        for block in blocks:
            await self._guarded(self._put(block))

    async def _put(self, data: bytes) -> None:
        if not self._writer or self._writer.is_closing():
            raise EOFError
        self._writer.write(data)
        await self._writer.drain()

    async def _ask(self, command: bytes, success: bytes = b"2") -> bytes:
        await self._put(command + b"\r\n")
        return await self._reply(success)

    async def _reply(self, success: bytes) -> bytes:
        lines: list[bytes] = []
        while not lines or lines[-1][3:4] == b"-":
            line = _REPLY_LINE.match(await self._reader.readuntil())
            if not line or len(lines) == MOST_REPLY_LINES:
                raise OSError("its reply is not SMTP")
            lines.append(line[0])
        code = lines[-1][:3]
        # 421 ends its connection, not the client's, so it is not passed back.
        if code == b"421" or code[:1] not in (success, b"4", b"5") or lines[0][:3] != code:
            raise OSError(f"it answered {code.decode()}")
        return b"\r\n".join(lines)


class Relay:
    def __init__(
        self, address: Address, name: str, tls: ssl.SSLContext | None, timeout: float
    ) -> None:
        self._address = address
        self._name = name
        self._tls = tls
        self._timeout = timeout
        self._idle: dict[Link, asyncio.TimerHandle] = {}
        self._extensions: dict[bytes, bytes] | None = None

    async def extensions(self) -> dict[bytes, bytes]:
        """What the next hop offered when it was last greeted."""
        if self._extensions is None:
            link = await self.connect()
            self.release(link)
            return link.extensions
        return self._extensions

    async def connect(self) -> Link:
        link = Link(self._address, self._timeout)
        await link.open(self._name, self._tls)
        self._extensions = link.extensions
        return link

    def reuse(self) -> Link | None:
        """The connection that was used last. The next hop may have dropped it since."""
        while self._idle:
            link, expiry = self._idle.popitem()
            expiry.cancel()
            if link.is_open:
                return link
            link.abort()
        return None

    def release(self, link: Link) -> None:
        """Keep a connection that has no transaction open."""
        self._idle[link] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._expire, link)

    def close(self) -> None:
        while link := self.reuse():
            link.quit()

    def _expire(self, link: Link) -> None:
        del self._idle[link]
        link.quit()


def _require(reply: bytes, what: str) -> None:
    if not reply.startswith(b"2"):
        raise OSError(f"it refused {what} with {reply[:3].decode()}")


def _cause(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, EOFError):
        return "it closed the connection"
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return str(error) or type(error).__name__
