"""A worker's connection to a helper, which carries frames: two sizes, a pickle and a text."""

import asyncio
import pickle
import socket
import struct
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import chain
from typing import Any

from crmpy.errors import UnavailableError
from crmpy.server.spool import Spool
from crmpy.transport.flow_control import FlowControlledWriter

SIZES = struct.Struct("!QQ")


class JobFailedError(UnavailableError):
    """The job crashed its helper, overran its time, or raised what no job should."""


def frame_head(value: object, text_size: int = 0) -> bytes:
    pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return SIZES.pack(len(pickled), text_size) + pickled


class HelperChannel(FlowControlledWriter):
    _head = b""
    _text: Spool | None = None
    _answer: asyncio.Future[tuple[Any, Spool]] | None = None

    @classmethod
    async def open(cls, queue: socket.socket, *descriptors: int) -> "HelperChannel":
        """Pass these down `queue`, after one end of a new socket pair, to the first free helper."""
        ours, theirs = socket.socketpair()
        channel = cls()
        with theirs, ExitStack() as on_failure:
            on_failure.enter_context(ours)
            socket.send_fds(queue, [b"."], [theirs.fileno(), *descriptors])
            on_failure.pop_all()
        await asyncio.get_running_loop().create_unix_connection(lambda: channel, sock=ours)
        return channel

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.wire = transport  # type: ignore[assignment]

    async def ask(
        self, value: object, blocks: Iterable[bytes] = (), size: int = 0
    ) -> tuple[Any, Spool]:
        """Send a frame, and give the value and the text of the one that comes back."""
        answer = self._answer = asyncio.get_running_loop().create_future()
        blocks = iter(blocks)
        await self.send_blocks(chain([frame_head(value, size) + next(blocks, b"")], blocks))
        if self.wire.is_closing():
            self.connection_lost(None)
        result: tuple[Any, Spool] = await answer
        if isinstance(result[0], JobFailedError):
            raise result[0]
        return result

    def data_received(self, data: bytes) -> None:
        if not self._text:
            head = self._head = self._head + data
            if len(head) < SIZES.size or len(head) < (end := _value_end(head)):
                return
            self._head, self._text, data = head[:end], Spool(), head[end:]
        self._text.write(data)
        if self._text.size == SIZES.unpack_from(self._head)[1]:
            self._resolve(pickle.loads(self._head[SIZES.size :]), self._text)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._resolve(JobFailedError("it crashed, or took too long"), Spool())

    def _resolve(self, value: object, text: Spool) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result((value, text))
        self._head, self._text, self._answer = b"", None, None


def _value_end(head: bytes) -> int:
    return SIZES.size + int(SIZES.unpack_from(head)[0])
