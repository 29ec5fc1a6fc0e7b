"""Processes that do a worker's slow jobs. A thread would not do: parsers hold Python's lock.

A worker passes one end of a new socket pair down the pool's queue, and whichever helper is free
takes it. The job and its message go one way, and the result comes back.
"""

import asyncio
import pickle
import socket
import struct
from collections.abc import Callable, Iterable
from typing import Any

from crmpy.errors import CrmpyError, UnavailableError
from crmpy.gateways.server.judge import Judge
from crmpy.gateways.server.log import cause
from crmpy.gateways.server.spool import BLOCK, Spool, in_turns, keep_freed_memory

# The sizes of a pickled value, and of the text that follows it.
_SIZES = struct.Struct("!QQ")


class HelperDied(UnavailableError):
    pass


class HelperPool:
    def __init__(self, size: int) -> None:
        self.size = size
        self.workers_end, self._helpers_end = socket.socketpair()
        self.workers_end.setblocking(False)
        self._free = asyncio.Semaphore(size)

    async def run(
        self, job: Callable[..., Any], blocks: Iterable[bytes], size: int, *arguments: object
    ) -> Any:
        """`job(judge, message, *arguments)`. If that gives bytes, they come as a Spool."""
        async with self._free:
            ours, theirs = socket.socketpair()
            with ours:
                with theirs:
                    socket.send_fds(self.workers_end, [b"."], [theirs.fileno()])
                ours.setblocking(False)
                try:
                    await _send(ours, _framed((job, arguments), size), blocks)
                    result, text = await _receive(ours)
                except (ConnectionError, EOFError):
                    raise HelperDied("its helper process ended") from None
        if isinstance(result, CrmpyError):
            raise result
        return text if result is Spool else result

    def serve(self, judge: Judge) -> None:
        """A helper's life. It ends when no process holds the workers' end."""
        keep_freed_memory()
        while descriptors := socket.recv_fds(self._helpers_end, 1, 1)[1]:
            with socket.socket(fileno=descriptors[0]) as worker:
                try:
                    _do_job(worker, judge)
                except (ConnectionError, EOFError):
                    pass  # The client has gone, so its worker stopped waiting.


def _framed(value: object, text_size: int) -> bytes:
    pickled = pickle.dumps(value)
    return _SIZES.pack(len(pickled), text_size) + pickled


async def _send(helper: socket.socket, frame: bytes, blocks: Iterable[bytes]) -> None:
    send = asyncio.get_running_loop().sock_sendall
    async for block in in_turns(blocks):
        await send(helper, frame + block if frame else block)
        frame = b""
    if frame:
        await send(helper, frame)


async def _receive(helper: socket.socket) -> tuple[Any, Spool]:
    async def more() -> bytes:
        if not (block := await asyncio.get_running_loop().sock_recv(helper, BLOCK)):
            raise EOFError
        return block

    data = await more()
    while len(data) < _SIZES.size or len(data) < _SIZES.size + _SIZES.unpack_from(data)[0]:
        data += await more()
    value_size, text_size = _SIZES.unpack_from(data)
    text = Spool()
    text.write(data[_SIZES.size + value_size :])
    while text.size < text_size:
        text.write(await more())
    return pickle.loads(data[_SIZES.size :]), text


def _do_job(worker: socket.socket, judge: Judge) -> None:
    with worker.makefile("rb") as source:

        def read(size: int) -> bytes:
            if len(data := source.read(size)) < size:
                raise EOFError
            return data

        value_size, text_size = _SIZES.unpack(read(_SIZES.size))
        job, arguments = pickle.loads(read(value_size))
        message = read(text_size)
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
