"""The process that runs the web pages, an ASGI application, apart from the mail.

A worker opens a channel for each request, and sends its scope. The answer is the response, or
first `BODY_WANTED`: so a request that the pages refuse never has its body read.
"""

import asyncio
import pickle
import socket
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import closing, suppress
from typing import Any

import uvloop

from crmpy.filter import Filter
from crmpy.server.filter_service import FilterService
from crmpy.server.helpers.channel import SIZES, frame_head
from crmpy.server.helpers.pool import HelperPool
from crmpy.server.log import fault, log
from crmpy.server.options import ServerOptions

BODY_WANTED = "body wanted"

_Event = MutableMapping[str, Any]
AsgiApp = Callable[
    [_Event, Callable[[], Awaitable[_Event]], Callable[[_Event], Awaitable[None]]], Awaitable[None]
]
# Its last argument is `PagesProcess.guarded`.
AppMaker = Callable[[Filter, ServerOptions, Callable[..., Any]], AsgiApp]


class PagesProcess:
    def __init__(self, make_app: AppMaker, shared: Filter, options: ServerOptions) -> None:
        self.workers_end, self._own_end = socket.socketpair()
        self.workers_end.setblocking(False)
        # The pages read mail too, so they have helpers of their own.
        self.pool = HelperPool(2)
        self._shared = shared
        self._app = make_app(shared, options, self.guarded)

    def guarded(self, function: Callable[..., Any], message: bytes, *arguments: object) -> Any:
        """For the pages' threads: `function(shared, message, *arguments)`, in a helper."""
        text = [message], len(message), ()
        job = self.pool.run(FilterService.call, text, function, *arguments)
        return asyncio.run_coroutine_threadsafe(job, self._loop).result()

    def run(self) -> None:
        """It ends when no process holds the workers' end."""
        with closing(self._shared):
            uvloop.run(self._take_requests())

    async def _take_requests(self) -> None:
        self._loop, requests = asyncio.get_running_loop(), set()
        while descriptors := (await asyncio.to_thread(socket.recv_fds, self._own_end, 1, 1))[1]:
            task = asyncio.create_task(self._serve(socket.socket(fileno=descriptors[0])))
            requests.add(task)
            task.add_done_callback(requests.discard)

    async def _serve(self, channel: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=channel)
        with closing(writer), suppress(ConnectionError, EOFError):
            scope, _ = await _read_frame(reader)
            exchange = _Exchange(reader, writer)
            try:
                await self._app(scope, exchange.receive, exchange.send)
            except Exception as error:
                log(f"internal error: {fault(error)}")


class _Exchange:
    """ASGI's `receive` and `send` for one request."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._has_body = False
        self._head: tuple[int, list[tuple[bytes, bytes]]] = 500, []
        self._pieces: list[bytes] = []

    async def receive(self) -> _Event:
        with suppress(ConnectionError, EOFError):
            if not self._has_body:
                self._has_body = True
                self._writer.write(frame_head(BODY_WANTED))
                return {"type": "http.request", "body": (await _read_frame(self._reader))[1]}
            await self._reader.read()
        return {"type": "http.disconnect"}

    async def send(self, event: _Event) -> None:
        if event["type"] == "http.response.start":
            self._head = event["status"], list(event.get("headers", ()))
            return
        self._pieces.append(event.get("body", b""))
        if not (event.get("more_body") or self._writer.is_closing()):
            body = b"".join(self._pieces)
            self._writer.writelines([frame_head(self._head, len(body)), body])


async def _read_frame(reader: asyncio.StreamReader) -> tuple[Any, bytes]:
    value_size, text_size = SIZES.unpack(await reader.readexactly(SIZES.size))
    value = pickle.loads(await reader.readexactly(value_size))
    return value, await reader.readexactly(text_size)
