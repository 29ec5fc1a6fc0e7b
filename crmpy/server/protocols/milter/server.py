"""One milter connection. The MTA keeps the message; we only tell it which headers to edit."""

import asyncio
import copy
import socket
import time
from collections.abc import Iterable
from itertools import chain

from crmpy.batches import batches
from crmpy.server.arena import BLOCK
from crmpy.server.log import cause, log
from crmpy.server.policy import Action, Disposition, Envelope, is_spared
from crmpy.server.protocols import replies
from crmpy.server.protocols.connections import UNIX_CLIENT, Connection, WorkerState
from crmpy.server.protocols.milter.mail import MilterMessage
from crmpy.server.protocols.milter.packets import CONTINUE, DISCARD, refusal, remove_recipient
from crmpy.server.protocols.milter.protocol import Conversation, ProtocolError
from crmpy.server.reporter import DeliveryRecord

# A header of countless tiny fields is read this long before the others have their turn.
SECONDS_IN_A_TURN = 0.002
PACKETS_IN_A_WRITE = 100
QUICK_ACK = getattr(socket, "TCP_QUICKACK", None)  # Linux only


class MilterConnection(Connection):
    """Refusing a connection is closing it: the MTA then does its milter_default_action."""

    gateway = "milter"
    # The MTA says nothing while a slow sender is still sending it the message.
    idle_factor = 24
    _early = b""

    def __init__(self, worker: WorkerState) -> None:
        super().__init__(worker)
        self._conversation = Conversation(worker.options.max_size)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.admit(transport)

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        if self.task:
            # It did not wait for our answer, so the rest waits.
            self._early += data
            return self.wire.pause_reading()
        try:
            for result in self._conversation.feed(data):
                if isinstance(result, MilterMessage):
                    self.start_work(self._serve(result))
                    break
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

    def work_ended(self) -> None:
        if (self._early or self._conversation.has_unread) and not self.wire.is_closing():
            early, self._early = self._early, b""
            self._read_on()
            self.data_received(early)

    def pause_writing(self) -> None:
        super().pause_writing()
        self.wire.pause_reading()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._read_on()

    def _read_on(self) -> None:
        if not (self.congestion or self.wire.is_closing()):
            self.wire.resume_reading()

    async def _serve(self, mail: MilterMessage) -> None:
        record = DeliveryRecord(self.gateway, self.client, mail.size)
        record.address(mail.sender, mail.recipients)
        record.queue_id = mail.queue_id
        try:
            packets = await self._decide(mail, record)
        except Exception as error:
            record.end("deferred", cause(error))
            packets = [refusal(replies.TRY_LATER)]
        mail.text.close()
        await self.send_blocks(map(b"".join, batches(packets, len, PACKETS_IN_A_WRITE, BLOCK)))
        self.began_at = None
        self.worker.reporter.report(record)

    async def _decide(self, mail: MilterMessage, record: DeliveryRecord) -> Iterable[bytes]:
        worker, facts = self.worker, (mail.size, mail.authenticated, mail.whole_envelope)
        envelope = Envelope(self.gateway, mail.sender, mail.recipients, *facts)
        options, dispatcher = worker.options, worker.dispatcher
        if mail.is_too_large and not (options.after_queue or is_spared(envelope, options)):
            record.excerpt = await dispatcher.excerpt(mail.text)
            record.end("refused", replies.TOO_LARGE.decode())
            return [refusal(replies.TOO_LARGE)]
        first, *others = await worker.judge(mail.text, envelope, record)
        if first.action is Action.REJECT:
            record.end("rejected")
            return [refusal(replies.SPAM_REJECTED)]
        if first.action is Action.HOLD:
            await self._hold(mail, first, record)
            return [DISCARD]
        removals: list[bytes] = []
        for held in others:
            await self._hold(mail, held, theirs := copy.copy(record))
            worker.reporter.report(theirs)
            removals += map(remove_recipient, held.recipients)
        record.address(mail.sender, first.recipients)
        record.end("tagged")
        return chain(removals, mail.edits(first.verdict, first.marks), [CONTINUE])

    async def _hold(
        self, mail: MilterMessage, disposition: Disposition, record: DeliveryRecord
    ) -> None:
        recipients, record.verdict = list(disposition.recipients), disposition.verdict
        name = await self.worker.dispatcher.hold(
            mail.text, disposition.verdict, mail.sender, recipients
        )
        record.address(mail.sender, recipients)
        record.end("quarantined", name)
