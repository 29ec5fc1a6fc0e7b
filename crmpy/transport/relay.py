"""The next hop, and the connections that are kept open to it."""

import asyncio
import socket
import ssl

from crmpy.errors import UnavailableError
from crmpy.transport.addresses import Address
from crmpy.transport.smtp_client import SmtpClient

# An idle connection ties up one of Postfix's processes, so it is not kept for long.
IDLE_SECONDS = 5
PROBE_SECONDS = 3


def own_name() -> str:
    # Not getfqdn, which waits for DNS.
    return socket.gethostname()


async def speaks_lmtp(address: Address) -> bool:
    """False also if it does not say soon."""
    link = SmtpClient(address, PROBE_SECONDS)
    try:
        await link.open(own_name().encode(), None)
    except UnavailableError:
        return False
    link.quit()
    return link.lmtp


class Relay:
    def __init__(
        self, address: Address, tls: ssl.SSLContext | None, timeout: float, xclient: bool
    ) -> None:
        self._address = address
        self._name = own_name().encode()
        self._tls = tls
        self._timeout = timeout
        self._xclient = xclient
        self.lmtp = False
        self._idle: dict[SmtpClient, asyncio.TimerHandle] = {}
        self._extensions: dict[bytes, bytes] | None = None

    async def extensions(self) -> dict[bytes, bytes]:
        """What the next hop offered when it was last greeted."""
        if self._extensions is None:
            self.release(await self.connect())
        return self._extensions or {}

    async def connect(self) -> SmtpClient:
        link = SmtpClient(self._address, self._timeout)
        await link.open(self._name, self._tls)
        self.lmtp, self._extensions = link.lmtp, link.extensions
        if self._xclient:
            self._extensions = link.extensions | {b"XFORWARD": b"XFORWARD NAME ADDR PORT HELO"}
        return link

    async def introduce(self, link: SmtpClient, forwarded: list[bytes]) -> None:
        """Tell the next hop who first sent the mail, from the client's XFORWARD commands."""
        if self._xclient and forwarded:
            await self._pose_as_client(link, forwarded)
        elif b"XFORWARD" in link.extensions:
            for attributes in forwarded:
                # A refusal costs only a name in the next hop's log, so the mail goes on.
                await link.ask(b"XFORWARD " + attributes)

    async def _pose_as_client(self, link: SmtpClient, forwarded: list[bytes]) -> None:
        """Postfix tells its milters of XCLIENT, but not of XFORWARD."""
        words = [word.partition(b"=") for word in b" ".join(forwarded).split()]
        given = {name.upper(): value for name, _, value in words}
        wanted = [b"%b=%b" % (it, given[it]) for it in (b"NAME", b"ADDR", b"PORT") if it in given]
        # The client that we become may not use XCLIENT in its turn.
        link.reusable = False
        if not (await link.ask(b" ".join([b"XCLIENT", *wanted]))).startswith(b"2"):
            raise UnavailableError(f"the next hop {self._address} refused XCLIENT")
        await link.greet(given.get(b"HELO") or self._name)

    def reuse(self) -> SmtpClient | None:
        """The connection that was used last. The next hop may have dropped it since."""
        while self._idle:
            link, expiry = self._idle.popitem()
            expiry.cancel()
            if not link.failure:
                return link
        return None

    def release(self, link: SmtpClient) -> None:
        """Keep a connection that has no transaction open."""
        if not link.reusable:
            return link.quit()
        self._idle[link] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._expire, link)

    def close(self) -> None:
        while link := self.reuse():
            link.quit()

    def _expire(self, link: SmtpClient) -> None:
        del self._idle[link]
        link.quit()
