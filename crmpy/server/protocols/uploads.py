"""Reading a large body straight into its spool, which saves copying it twice."""

import asyncio
import socket
import sys
import time

from crmpy.server.arena import MEMORY_FOR_MAIL
from crmpy.server.protocols.connections import Connection
from crmpy.server.spool import Spool


class DirectUpload(asyncio.BufferedProtocol):
    """It stands in for the connection until `body` has `size` bytes, or no more room in memory.

    The connection is then given no bytes, so that it looks at the body again.
    """

    def __init__(self, connection: Connection, body: Spool, size: int) -> None:
        self._connection = connection
        self._body = body
        self._size = size

    def begin(self) -> None:
        if self._find_room():
            self._widen_window()
            self._connection.wire.set_protocol(self)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._room

    def buffer_updated(self, nbytes: int) -> None:
        self._body.fill(nbytes)
        self._connection.heard_at = time.monotonic()
        if not self._find_room():
            self._connection.wire.set_protocol(self._connection)
            self._connection.data_received(b"")

    def eof_received(self) -> bool | None:
        self._connection.wire.set_protocol(self._connection)
        return self._connection.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._connection.connection_lost(exc)

    def _widen_window(self) -> None:
        """Linux grows a socket's buffer to fit its low-water mark, which saves many round trips.

        SO_RCVBUF would do so only up to a limit, which on most systems is below the usual size.
        """
        clients = len(self._connection.worker.mail_connections)
        if sys.platform == "linux" and clients * self._size <= MEMORY_FOR_MAIL:
            client = self._connection.wire.get_extra_info("socket")
            for mark in self._size, 1:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, mark)

    def _find_room(self) -> bool:
        left = self._size - self._body.size
        if room := left and self._body.room():
            self._room = room[:left]
        return bool(room)
