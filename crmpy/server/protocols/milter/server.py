"""One milter connection. The MTA keeps the message; we only tell it which headers to edit."""

import asyncio
import socket
import time
from collections.abc import Iterable
from itertools import chain

from crmpy.batches import batches
from crmpy.server.handling import Handling
from crmpy.server.log import cause, log
from crmpy.server.protocols import replies
from crmpy.server.protocols.connections import UNIX_CLIENT, Connection, Service
from crmpy.server.protocols.milter.mail import Mail
from crmpy.server.protocols.milter.packets import CONTINUE, DISCARD, refusal
from crmpy.server.protocols.milter.protocol import Conversation, ProtocolError
from crmpy.server.spool import BLOCK

# A header of countless tiny fields is read this long before the others have their turn.
SECONDS_IN_A_TURN = 0.002
PACKETS_IN_A_WRITE = 100
QUICK_ACK = getattr(socket, "TCP_QUICKACK", None)  # Linux only


class MilterConnection(Connection):
    """Refusing a connection is closing it: the MTA then does its milter_default_action."""

    gateway = "milter"
    # The MTA says nothing while a slow sender is still sending it the message.
    idle_factor = 24

    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self._conversation = Conversation(service.options.max_size)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.admit(transport)

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        try:
            for result in self._conversation.feed(data):
                if self.working:
                    raise ProtocolError("it did not wait for our answer")
                if isinstance(result, Mail):
                    self.start_work(self._serve(result))
                else:
                    self.wire.write(result)
        except ProtocolError as error:
            log(f"{self.gateway} dropped client={self.client}: {error}")
            return self.wire.abort()
        if QUICK_ACK and self.client != UNIX_CLIENT and not self.wire.is_closing():
            # Postfix holds its next write until this one is acknowledged. With no reply to carry
            # the acknowledgement, each message would wait 40 ms for it.
            self.wire.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, QUICK_ACK, 1)
        in_flight = self._conversation.mail or self.working
        self.began_at = (self.began_at or self.heard_at) if in_flight else None
        if self._conversation.finished:
            self.wire.close()
        elif time.monotonic() - self.heard_at > SECONDS_IN_A_TURN:
            self.wire.pause_reading()
            asyncio.get_running_loop().call_later(SECONDS_IN_A_TURN, self._read_on)

    def pause_writing(self) -> None:
        super().pause_writing()
        self.wire.pause_reading()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._read_on()

    def _read_on(self) -> None:
        if not (self.congestion or self.wire.is_closing()):
            self.wire.resume_reading()

    async def _serve(self, mail: Mail) -> None:
        handling = Handling(self.gateway, self.client, mail.size)
        handling.address(mail.sender, mail.recipients)
        handling.queue_id = mail.queue_id
        try:
            packets = await self._decide(mail, handling)
        except Exception as error:
            handling.end("deferred", cause(error))
            packets = [refusal(replies.TRY_LATER)]
        mail.text.close()
        await self.send_blocks(map(b"".join, batches(packets, len, PACKETS_IN_A_WRITE, BLOCK)))
        self.began_at = None
        self.service.reporter.report(handling)

    async def _decide(self, mail: Mail, handling: Handling) -> Iterable[bytes]:
        options, dispatcher = self.service.options, self.service.dispatcher
        spared = mail.authenticated and not options.include_authenticated
        if mail.is_too_large and not (options.after_queue or spared):
            handling.end("refused", replies.TOO_LARGE.decode())
            return [refusal(replies.TOO_LARGE)]
        # The MTA has one copy for all the recipients.
        findings = await dispatcher.examine(mail.text, dispatcher.users_of(mail.recipients or [""]))
        handling.findings, handling.verdict = findings, findings.mildest
        if mail.whole_envelope and await dispatcher.stop_spam(mail.text, handling, spared):
            return [refusal(replies.SPAM_REJECTED) if handling.outcome == "rejected" else DISCARD]
        handling.end("tagged")
        return chain(mail.edits(findings.mildest, dispatcher.marks(findings, spared)), [CONTINUE])
