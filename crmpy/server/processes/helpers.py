"""Processes that do a worker's slow jobs. A thread would not do: parsers hold Python's lock.

A worker passes one end of a new socket pair down the pool's queue. A free helper takes it, and
serves that worker until either ends. Each job, and each result, is a frame: two sizes, a pickled
value and a text. On Linux the two also share some memory, which carries a large job's text.
"""

import asyncio
import mmap
import os
import pickle
import socket
import struct
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from io import BufferedReader
from itertools import chain
from select import select
from typing import Any

from crmpy.errors import CrmpyError, UnavailableError
from crmpy.server.judge import Judge
from crmpy.server.log import cause, log
from crmpy.server.spool import BLOCK, Spool, keep_freed_memory
from crmpy.transport.flow_control import Outlet

# After such a pause in training, the model is synced, with no client waiting for that.
PAUSE_SECONDS = 0.5
# A text of such a size crosses shared memory in half the time that the socket takes.
SHARED_SIZES = range(BLOCK, (10 << 20) + 1) if sys.platform == "linux" else range(0)
_SIZES = struct.Struct("!QQ")


class HelperDied(UnavailableError):
    pass


class HelperPool:
    """Start `size` helpers for each worker."""

    def __init__(self, size: int, trains: bool = False) -> None:
        self.size = size
        self._trains = trains
        self.workers_end, self._helpers_end = socket.socketpair()
        self.workers_end.setblocking(False)
        self._free = asyncio.Semaphore(size)
        # The last one used comes first, as its caches are warm.
        self._idle: list[_Channel] = []

    async def run(
        self, job: Callable[..., Any], blocks: Iterable[bytes], size: int, *arguments: object
    ) -> Any:
        """`job(judge, message, *arguments)`. If that gives bytes, they come as a Spool."""
        async with self._free:
            channel = await self._channel()
            try:
                result = await channel.ask((job, arguments), blocks, size)
            except BaseException:
                channel.wire.abort()
                raise
            self._idle.append(channel)
        if isinstance(result, CrmpyError):
            raise result
        return result

    async def _channel(self) -> "_Channel":
        while self._idle:
            if not (channel := self._idle.pop()).wire.is_closing():
                return channel
        ours, theirs = socket.socketpair()
        channel = _Channel()
        with theirs, ExitStack() as closing:
            descriptors = [theirs.fileno()]
            if sys.platform == "linux":
                descriptors.append(memory := os.memfd_create("crmpy"))
                closing.callback(os.close, memory)
                os.ftruncate(memory, SHARED_SIZES[-1])
                channel.shared = mmap.mmap(memory, 0)
            socket.send_fds(self.workers_end, [b"."], descriptors)
        await asyncio.get_running_loop().create_unix_connection(lambda: channel, sock=ours)
        return channel

    def serve(self, judge: Judge) -> None:
        """A helper's life. It ends when no process holds the workers' end."""
        keep_freed_memory()
        while descriptors := socket.recv_fds(self._helpers_end, 1, 2)[1]:
            shared = None
            for memory in descriptors[1:]:
                shared = mmap.mmap(memory, 0)
                os.close(memory)
            with socket.socket(fileno=descriptors[0]) as worker, worker.makefile("rb") as source:
                try:
                    while True:
                        _do_job(source, shared, worker, judge)
                        if self._trains and not select([worker], [], [], PAUSE_SECONDS)[0]:
                            _flush(judge)
                except (ConnectionError, EOFError):
                    _flush(judge)  # The worker has ended, or its client has gone.


class _Channel(Outlet):
    """A worker's connection to one helper."""

    shared: mmap.mmap
    _head = b""
    _text: Spool | None = None
    _result: asyncio.Future[Any] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.wire = transport  # type: ignore[assignment]

    async def ask(self, job: object, blocks: Iterable[bytes], size: int) -> Any:
        result = self._result = asyncio.get_running_loop().create_future()
        blocks = iter(blocks)
        if size in SHARED_SIZES:
            self.shared.seek(0)
            for block in blocks:
                self.shared.write(block)
        await self.send_blocks(chain([_framed(job, size) + next(blocks, b"")], blocks))
        if self.wire.is_closing():
            self.connection_lost(None)
        return await result

    def data_received(self, data: bytes) -> None:
        if not self._text:
            head = self._head = self._head + data
            if len(head) < _SIZES.size or len(head) < (end := _value_end(head)):
                return
            self._head, self._text, data = head[:end], Spool(), head[end:]
        self._text.write(data)
        if self._text.size == _SIZES.unpack_from(self._head)[1]:
            value = pickle.loads(self._head[_SIZES.size :])
            self._settle(self._text if value is Spool else value)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._settle(HelperDied("its helper process ended"))

    def _settle(self, value: object) -> None:
        if self._result and not self._result.done():
            self._result.set_result(value)
        self._head, self._text, self._result = b"", None, None


def _framed(value: object, text_size: int) -> bytes:
    pickled = pickle.dumps(value)
    return _SIZES.pack(len(pickled), text_size) + pickled


def _value_end(head: bytes) -> int:
    return _SIZES.size + int(_SIZES.unpack_from(head)[0])


def _flush(judge: Judge) -> None:
    try:
        judge.shared.flush()
    except (CrmpyError, OSError) as error:
        log(f"cannot sync the model, which its ledger still holds: {cause(error)}")


def _read(source: BufferedReader, size: int) -> bytes:
    if len(data := source.read(size)) < size:
        raise EOFError
    return data


def _do_job(
    source: BufferedReader, shared: mmap.mmap | None, worker: socket.socket, judge: Judge
) -> None:
    value_size, text_size = _SIZES.unpack(_read(source, _SIZES.size))
    job, arguments = pickle.loads(_read(source, value_size))
    message = (
        shared[:text_size] if shared and text_size in SHARED_SIZES else _read(source, text_size)
    )
    try:
        result = job(judge, message, *arguments)
    except CrmpyError as error:
        result = error
    except Exception as error:
        result = UnavailableError(cause(error))
    if isinstance(result, bytes):
        worker.sendall(_framed(Spool, len(result)))
        worker.sendall(result)
    else:
        worker.sendall(_framed(result, 0))
