"""Load for a server on loopback. Every reply is checked, so that a failure cannot look fast."""

import asyncio
import struct
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import uvloop

from crmpy.errors import CrmpyError


class Client:
    """Sends one message at a time. `encode` runs off the clock."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter | None = None

    def __init__(self, port: int) -> None:
        self.port = port

    @staticmethod
    def encode(message: bytes) -> bytes:
        raise NotImplementedError

    async def send(self, encoded: bytes) -> None:
        raise NotImplementedError

    async def connect(self) -> asyncio.StreamWriter:
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        return self.writer

    def close(self) -> None:
        if self.writer:
            self.writer.close()
        self.writer = None


def _expect(wanted: bytes, reply: bytes) -> None:
    if wanted not in reply:
        raise CrmpyError(f"a server answered {reply[:200]!r}, without {wanted!r}")


class Spamd(Client):
    @staticmethod
    def encode(message: bytes) -> bytes:
        return (
            b"CHECK SPAMC/1.5\r\nUser: bob\r\nContent-length: %d\r\n\r\n" % len(message) + message
        )

    async def send(self, encoded: bytes) -> None:
        (await self.connect()).write(encoded)
        _expect(b"\r\nSpam: ", await self.reader.read())
        self.close()


class Http(Client):
    """As rspamc, it connects for each message."""

    @staticmethod
    def encode(message: bytes) -> bytes:
        head = b"POST /checkv2 HTTP/1.0\r\nRcpt: bob\r\nContent-Length: %d\r\n\r\n"
        return head % len(message) + message

    async def send(self, encoded: bytes) -> None:
        (await self.connect()).write(encoded)
        _expect(b'"action"', await self.reader.read())
        self.close()


class Smtp(Client):
    """It keeps its connection."""

    @staticmethod
    def encode(message: bytes) -> bytes:
        return message.replace(b"\n.", b"\n..") + b".\r\n"

    async def send(self, encoded: bytes) -> None:
        if not (writer := self.writer):
            writer = await self.connect()
            await self.reader.readline()
            writer.write(b"EHLO client.example\r\n")
            await self.reader.readuntil(b"\n250 ")
            await self.reader.readline()
        envelope = b"MAIL FROM:<alice@example.com>\r\n", b"RCPT TO:<bob@example.org>\r\n"
        for line in *envelope, b"DATA\r\n", encoded:
            writer.write(line)
            _expect(b"354 " if line == b"DATA\r\n" else b"250 ", await self.reader.readline())


class SmtpOnce(Smtp):
    """It connects for each message."""

    async def send(self, encoded: bytes) -> None:
        await super().send(encoded)
        self.close()


def _packet(kind: bytes, payload: bytes = b"") -> bytes:
    return struct.pack("!I", len(payload) + 1) + kind + payload


class Milter(Client):
    """As Postfix, it connects for each message. Both servers ask for no reply to its parts."""

    NO_REPLY_TO_MAIL = 0x4000

    @staticmethod
    def encode(message: bytes) -> bytes:
        header, _, body = message.partition(b"\r\n\r\n")
        fields = header.replace(b"\r\n ", b"\n ").replace(b"\r\n\t", b"\n\t").split(b"\r\n")
        packets = [_packet(b"R", b"<bob@example.org>\0")]
        packets += [
            _packet(b"L", it.replace(b":", b"\0", 1) + b"\0") for it in fields if b":" in it
        ]
        packets.append(_packet(b"N"))
        packets += [_packet(b"B", body[at : at + 65535]) for at in range(0, len(body), 65535)]
        return b"".join([*packets, _packet(b"E")])

    async def send(self, encoded: bytes) -> None:
        writer = await self.connect()
        writer.write(_packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF)))
        (options,) = struct.unpack_from("!I", await self._reply(), 9)
        writer.write(_packet(b"M", b"<alice@example.com>\0"))
        if not options & self.NO_REPLY_TO_MAIL:
            await self._reply()
        writer.write(encoded)
        while (reply := await self._reply())[:1] in b"him":
            pass
        _expect(reply, b"a c")  # accept or continue
        writer.write(_packet(b"Q"))
        self.close()

    async def _reply(self) -> bytes:
        size = int.from_bytes(await self.reader.readexactly(4))
        return await self.reader.readexactly(size)


@dataclass
class Run:
    seconds: float
    waits: list[float]


def load(kind: type[Client], port: int, messages: Sequence[bytes], count: int, clients: int) -> Run:
    """Send `count` messages, over so many connections at once."""
    encoded = [kind.encode(message) for message in messages[:count]]
    waits = []

    async def keep_sending(numbers: Iterator[int]) -> None:
        client = kind(port)
        for number in numbers:
            sent = time.perf_counter()
            await client.send(encoded[number % len(encoded)])
            waits.append(time.perf_counter() - sent)
        client.close()

    async def everyone() -> None:
        numbers = iter(range(count))
        await asyncio.gather(*(keep_sending(numbers) for _ in range(clients)))

    start = time.perf_counter()
    uvloop.run(everyone())
    return Run(time.perf_counter() - start, waits)
