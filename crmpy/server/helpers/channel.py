"""A worker's connection to a helper, which carries frames: two sizes, a pickle and a text."""

import asyncio
import mmap
import os
import pickle
import socket
import struct
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import chain
from typing import Any

from crmpy.errors import UnavailableError
from crmpy.server.spool import BLOCK, Spool
from crmpy.transport.flow_control import FlowControlledWriter

SIZES = struct.Struct("!QQ")
# A text of such a size crosses shared memory in half the time that the socket takes.
SHARED_SIZES = range(BLOCK, (10 << 20) + 1) if sys.platform == "linux" else range(0)


class JobFailedError(UnavailableError):
    """The job crashed its helper, overran its time, or raised what no job should."""


def frame_head(value: object, text_size: int = 0) -> bytes:
    pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return SIZES.pack(len(pickled), text_size) + pickled


class HelperChannel(FlowControlledWriter):
    _shared: mmap.mmap | None = None
    _head = b""
    _text: Spool | None = None
    _answer: asyncio.Future[tuple[Any, Spool]] | None = None

    @classmethod
    async def open(cls, queue: socket.socket, shares_memory: bool = False) -> "HelperChannel":
        """Pass one end of a new socket pair down `queue`, for the first free helper to take."""
        ours, theirs = socket.socketpair()
        channel = cls()
        with theirs, ExitStack() as closing, ExitStack() as on_failure:
            on_failure.enter_context(ours)
            descriptors = [theirs.fileno()]
            if shares_memory and sys.platform == "linux":
                descriptors.append(memory := os.memfd_create("crmpy"))
                closing.callback(os.close, memory)
                os.ftruncate(memory, SHARED_SIZES[-1])
                channel._shared = mmap.mmap(memory, 0)
            socket.send_fds(queue, [b"."], descriptors)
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
        if self._shared and size in SHARED_SIZES:
            self._shared.seek(0)
            for block in blocks:
                self._shared.write(block)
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
