"""The next hop, and the connections that are kept open to it."""

import asyncio
import ssl

from crmpy.gateways.server.addresses import Address
from crmpy.gateways.smtp.link import Link

# An idle connection ties up one of Postfix's processes, so it is not kept for long.
IDLE_SECONDS = 5


class Relay:
    def __init__(
        self, address: Address, name: str, tls: ssl.SSLContext | None, timeout: float
    ) -> None:
        self._address = address
        self._name = name.encode()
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
            if not link.failure:
                return link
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
