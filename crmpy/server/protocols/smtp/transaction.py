"""One message's envelope, in step with the next hop from MAIL to the final dot.

The next hop commits to nothing before that dot. So if it hangs up earlier, as Postfix does on a
slow upload, the envelope is given again on a new connection. Replies lack their last CRLF.
"""

from collections.abc import Iterable

from crmpy.errors import UnavailableError
from crmpy.transport.envelope import Path
from crmpy.transport.relay import Relay
from crmpy.transport.smtp_client import SmtpClient

# Postfix's own limit, and ten times what RFC 5321 asks for.
MOST_RECIPIENTS = 1000
LONGEST_ENVELOPE = 256 << 10
TOO_MANY_RECIPIENTS = b"452 4.5.3 Too many recipients, send the rest separately"


class Transaction:
    def __init__(self, relay: Relay, sender: Path, offered: set[bytes], lmtp: bool) -> None:
        """`offered` is what the client was told that it may use; `lmtp` is what it speaks."""
        self._relay = relay
        self._offered = offered
        self._lmtp = lmtp
        self._link: SmtpClient | None = None
        self._forwarded: list[bytes] = []
        self._envelope_size = 0
        self.sender = sender
        self.recipients: list[Path] = []

    async def begin(self, forwarded: list[bytes]) -> bytes:
        self._forwarded = forwarded
        return (await self._begin())[1]

    async def add(self, recipient: Path) -> bytes:
        # SMTP has one reply for all, which could not tell of an LMTP hop's mixed results.
        most = 1 if self._relay.lmtp and not self._lmtp else MOST_RECIPIENTS
        if len(self.recipients) >= most or self._envelope_size > LONGEST_ENVELOPE:
            return TOO_MANY_RECIPIENTS
        try:
            reply = await self._pass_on(self._open_link(), b"RCPT ", recipient)
        except UnavailableError:
            reply = await self._pass_on(await self._repeat(self.recipients), b"RCPT ", recipient)
        if reply.startswith(b"2"):
            self.recipients.append(recipient)
            self._envelope_size += len(recipient)
        return reply

    async def send(self, blocks: Iterable[bytes], recipients: list[Path]) -> list[bytes]:
        """Send a copy to some of the recipients, or to all, and give the reply for each."""
        if len(recipients) < len(self.recipients):
            self.abandon()
        try:
            link = self._open_link()
            reply = await link.ask(b"DATA", b"3")
        except UnavailableError:
            link = await self._repeat(recipients)
            reply = await link.ask(b"DATA", b"3")
        if not reply.startswith(b"3"):
            self.abandon()
            return [reply] * len(recipients)
        self._link, link.keep_alive = None, False
        try:
            replies = await link.send(blocks, len(recipients))
        except BaseException:
            link.abort()
            raise
        self._relay.release(link)
        return replies

    def abandon(self) -> None:
        """A connection with a failed transaction is not reused: Postfix counts its errors."""
        if self._link:
            self._link.quit()
            self._link = None

    def _open_link(self) -> SmtpClient:
        if not self._link:
            raise UnavailableError("the next hop has no transaction open")
        return self._link

    async def _begin(self) -> tuple[SmtpClient, bytes]:
        if link := self._relay.reuse():
            try:
                return link, await self._begin_on(link)
            except UnavailableError:
                pass  # It had gone stale.
        link = await self._relay.connect()
        return link, await self._begin_on(link)

    async def _begin_on(self, link: SmtpClient) -> bytes:
        self.abandon()
        self._link, link.keep_alive = link, True
        await self._relay.introduce(link, self._forwarded)
        return await self._pass_on(link, b"MAIL ", self.sender)

    async def _repeat(self, recipients: list[Path]) -> SmtpClient:
        """Open a transaction for recipients who were accepted before: for all of them, or none."""
        self.abandon()
        try:
            link, reply = await self._begin()
            for recipient in recipients:
                if reply.startswith(b"2"):
                    reply = await self._pass_on(link, b"RCPT ", recipient)
            if not reply.startswith(b"2"):
                raise UnavailableError(f"the next hop now answers {reply[:3].decode()}")
            if link.lmtp and not self._lmtp and len(recipients) > 1:
                raise UnavailableError("the next hop now speaks LMTP")
        except BaseException:
            self.abandon()
            raise
        return link

    async def _pass_on(self, link: SmtpClient, verb: bytes, path: Path) -> bytes:
        offered = link.extensions
        if path.parameters and (gone := (path.extensions & self._offered) - offered.keys()):
            # Its refusal would bounce the mail. Next time the client will not be offered this.
            raise UnavailableError(f"the next hop no longer offers {min(gone).decode()}")
        return await link.ask(verb + path.for_next_hop(offered))
