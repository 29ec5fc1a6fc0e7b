"""One message's way through the proxy, in step with the next hop from MAIL to the final dot.

Nothing is queued here: the client hears 250 only when the next hop has said it, or the message
is on the disk in quarantine. Replies are bytes without their last CRLF.
"""

import asyncio
from collections.abc import AsyncIterator

from crmpy.errors import UnavailableError
from crmpy.gateways.server import quarantine
from crmpy.gateways.server.journal import Entry
from crmpy.gateways.server.judge import Judge
from crmpy.gateways.server.replies import OK, SPAM_REJECTED
from crmpy.gateways.smtp.envelope import Path
from crmpy.gateways.smtp.link import Link
from crmpy.gateways.smtp.relay import Relay
from crmpy.verdict import Verdict

MOST_RECIPIENTS = 10_000
TOO_MANY_RECIPIENTS = b"452 4.5.3 Too many recipients, send the rest separately"
_OUTCOMES = {b"2": "relayed", b"4": "deferred", b"5": "refused"}


class Transaction:
    _link: Link

    def __init__(self, relay: Relay, sender: Path, offered: set[bytes], lmtp: bool) -> None:
        """`offered` is what the client was told that it may use; `lmtp` is what it speaks."""
        self._relay = relay
        self._sender = sender
        self._offered = offered
        self._lmtp = lmtp
        self._open = False
        self.recipients: list[str] = []

    async def begin(self, forwarded: list[bytes]) -> bytes:
        if link := self._relay.reuse():
            try:
                return await self._begin_on(link, forwarded)
            except UnavailableError:
                pass  # It had gone stale.
        return await self._begin_on(await self._relay.connect(), forwarded)

    async def add(self, recipient: Path) -> bytes:
        # SMTP has one reply for all, which could not tell of an LMTP hop's mixed results.
        most = 1 if self._link.lmtp and not self._lmtp else MOST_RECIPIENTS
        if len(self.recipients) >= most:
            return TOO_MANY_RECIPIENTS
        reply = await self._pass_on(b"RCPT ", recipient)
        if reply.startswith(b"2"):
            self.recipients.append(recipient.address)
        return reply

    async def deliver(
        self, judge: Judge, message: bytes, rest: AsyncIterator[bytes] | None, entry: Entry
    ) -> list[bytes]:
        """The reply for each recipient. `rest` is the part of a message over the size limit."""
        count = len(self.recipients)
        verdict, message = await judge.run(len(message), _judged, judge, message, entry)
        if judge.rejects(verdict):
            entry.outcome = "rejected"
            return [SPAM_REJECTED] * count
        if rest is None and (maildir := judge.quarantine_for(verdict)):
            envelope = (self._sender.address, self.recipients)
            entry.detail = await asyncio.to_thread(quarantine.keep, maildir, message, *envelope)
            entry.outcome = "quarantined"
            return [OK] * count
        self._open = False
        try:
            replies = await self._link.send(message, rest, count)
        except BaseException:
            self._link.abort()
            raise
        self._relay.release(self._link)
        kinds = {reply[:1] for reply in replies}
        entry.outcome = _OUTCOMES[kinds.pop()] if len(kinds) == 1 else "partly-relayed"
        # An acceptance names the next hop's queue file. A refusal may quote the message.
        said = replies[0] if entry.outcome == "relayed" else b" ".join(it[:3] for it in replies)
        entry.detail = entry.detail or said.decode(errors="replace")
        return replies

    def abandon(self) -> None:
        """A connection with a failed transaction is not reused: Postfix counts its errors."""
        if self._open:
            self._open = False
            self._link.quit()

    async def _begin_on(self, link: Link, forwarded: list[bytes]) -> bytes:
        self.abandon()
        self._link, self._open = link, True
        if b"XFORWARD" in link.extensions:
            for attributes in forwarded:
                # A refusal costs only a name in the next hop's log, so the mail goes on.
                await link.ask(b"XFORWARD " + attributes)
        return await self._pass_on(b"MAIL ", self._sender)

    async def _pass_on(self, verb: bytes, path: Path) -> bytes:
        offered = self._link.extensions
        if path.parameters and (gone := (path.extensions & self._offered) - offered.keys()):
            # Its refusal would bounce the mail. Next time the client will not be offered this.
            raise UnavailableError(f"the next hop no longer offers {min(gone).decode()}")
        return await self._link.ask(verb + path.for_next_hop(offered))


def _judged(judge: Judge, message: bytes, entry: Entry) -> tuple[Verdict, bytes]:
    verdict = judge.classify(message, entry)
    return verdict, judge.tagged(message, verdict)
