"""Passing a request to the process that runs the pages. See helpers/pages.py."""

import asyncio
import socket
from contextlib import nullcontext
from typing import Any

from crmpy.server.arena import BLOCK
from crmpy.server.helpers.channel import HelperChannel
from crmpy.server.helpers.pages import BODY_WANTED
from crmpy.server.protocols.http.protocol import HttpRequest, HttpResponse
from crmpy.server.protocols.http.server import FORM_BYTES, HttpConnection


class PagesClient:
    def __init__(self, queue: socket.socket) -> None:
        self._queue = queue
        # The pages hold a body whole, so large ones go one at a time.
        self._large_body = asyncio.Lock()

    async def respond(self, connection: HttpConnection, request: HttpRequest) -> HttpResponse:
        channel = await HelperChannel.open(self._queue)
        try:
            head, text = await channel.ask(_scope(connection.wire, request))
            if head == BODY_WANTED:
                body = await connection.read_body(request, FORM_BYTES)
                async with self._large_body if body.size > BLOCK else nullcontext():
                    head, text = await channel.ask(None, body.blocks(), body.size)
        finally:
            channel.wire.abort()
        return HttpResponse(head[0], head[1], text)


def _scope(wire: asyncio.Transport, request: HttpRequest) -> dict[str, Any]:
    client, server = wire.get_extra_info("peername"), wire.get_extra_info("sockname")
    return {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.3"},
        "http_version": request.version,
        "scheme": "http",
        "method": request.method,
        "root_path": "",
        "path": request.path,
        "raw_path": request.raw_path,
        "query_string": request.query,
        "headers": request.headers,
        # A Unix socket's ends have no address.
        "client": client[:2] if isinstance(client, tuple) else None,
        "server": server[:2] if isinstance(server, tuple) else None,
    }
