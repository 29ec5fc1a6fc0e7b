"""Reading an SMTP client's commands and messages, and writing the replies."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator

from crmpy.server.protocols.connections import Connection, WorkerState
from crmpy.transport.smtp_wire import END_OF_DATA, Unstuffer

LONGEST_COMMAND = 4096
# With this much unread, the client waits.
MOST_UNREAD = 256 << 10
# Less of an unfinished message than this waits for more, before it is taken.
SMALLEST_BLOCK = 16 << 10
# A client that pipelines is served this many commands before the others have their turn.
COMMANDS_IN_A_TURN = 64


class LineConnection(Connection):
    """One task holds the conversation, and is cancelled when the connection ends."""

    def __init__(self, worker: WorkerState) -> None:
        super().__init__(worker)
        self._loop = asyncio.get_running_loop()
        self._unread = bytearray()
        self._arrival: asyncio.Future[None] | None = None
        self._is_paused = False
        self._commands_read = 0

    def connection_lost(self, exc: Exception | None) -> None:
        self.cancel_work()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        self._unread += data
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)
        elif len(self._unread) > MOST_UNREAD and not self.wire.is_closing():
            self._is_paused = True
            self.wire.pause_reading()

    def reply(self, text: bytes) -> None:
        if not self.wire.is_closing():
            self.wire.write(text + b"\r\n")

    async def read_command(self) -> bytes | None:
        """The next line without its end, or None if it was too long."""
        if self.congestion:
            await self.wait_to_write(self.congestion)
        self._commands_read += 1
        if not self._commands_read % COMMANDS_IN_A_TURN:
            await asyncio.sleep(0)
        unread, dropped = self._unread, 0
        while (end := unread.find(b"\n")) < 0:
            if len(unread) > LONGEST_COMMAND:
                dropped += len(unread)
                unread.clear()
            await self._more()
        line, self.working = bytes(unread[:end]), True
        del unread[: end + 1]
        return None if dropped + end > LONGEST_COMMAND else line.rstrip(b"\r")

    async def read_message(self) -> AsyncIterator[bytes]:
        """Its text, from after the DATA command up to the final dot."""
        unread, unstuffer = self._unread, Unstuffer()
        # The CRLF that ended the DATA command is also the start of an empty message's end.
        unread[:0] = b"\r\n"
        while (end := unread.find(END_OF_DATA)) < 0:
            if len(unread) > SMALLEST_BLOCK:
                # The last few bytes may be the start of the end.
                yield unstuffer.feed(self._take(len(unread) - len(END_OF_DATA)))
            await self._more()
        block, self.working = self._take(end + 2), True
        del unread[: len(END_OF_DATA) - 2]
        yield unstuffer.feed(block, last=True)

    async def start_tls(self, context: ssl.SSLContext) -> None:
        """It raises OSError if the handshake fails."""
        # What came before the handshake could be anybody's.
        self._unread.clear()
        self.working = self._is_paused = False
        secure = await self._loop.start_tls(self.wire, self, context, server_side=True)
        self.wire = secure or self.wire

    def _take(self, size: int) -> bytes:
        taken = bytes(memoryview(self._unread)[:size])
        del self._unread[:size]
        return taken

    def _more(self) -> asyncio.Future[None]:
        if self._is_paused and not self.wire.is_closing():
            self._is_paused = False
            self.wire.resume_reading()
        self.working, self._arrival = False, self._loop.create_future()
        return self._arrival
