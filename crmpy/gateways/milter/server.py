"""One milter connection. The MTA keeps the message; we only tell it which headers to edit."""

import asyncio
import socket
import time

from crmpy.gateways.milter.protocol import (
    CONTINUE,
    DISCARD,
    MOST_FORGED,
    Conversation,
    Mail,
    ProtocolError,
    refusal,
)
from crmpy.gateways.server import quarantine, replies
from crmpy.gateways.server.connections import UNIX_CLIENT, Connection, Service
from crmpy.gateways.server.journal import Entry, cause, log
from crmpy.gateways.server.judge import LARGE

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
                    self._begin(result)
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

    def pause_writing(self) -> None:
        self.wire.pause_reading()

    def resume_writing(self) -> None:
        self.wire.resume_reading()

    def _begin(self, mail: Mail) -> None:
        user = mail.recipients[0] if len(mail.recipients) == 1 else None
        entry = Entry(self.gateway, self.client, user, mail.size)
        entry.queue_id = mail.queue_id
        if mail.size < LARGE and not self.service.options.quarantine:
            return self._send(self._answer(mail, entry), entry)
        self.working = True
        threads = self.service.judge.threads
        answer = asyncio.get_running_loop().run_in_executor(threads, self._answer, mail, entry)
        answer.add_done_callback(lambda done: self._send(done.result(), entry))

    def _send(self, packets: bytes, entry: Entry) -> None:
        self.working, self.began_at = False, None
        if not self.wire.is_closing():
            self.wire.write(packets)
        self.service.journal.record(entry)

    def _answer(self, mail: Mail, entry: Entry) -> bytes:
        try:
            return self._decide(mail, entry)
        except Exception as error:
            entry.outcome, entry.detail = "deferred", cause(error)
            return refusal(replies.TRY_LATER)

    def _decide(self, mail: Mail, entry: Entry) -> bytes:
        options, judge = self.service.options, self.service.judge
        whole = mail.size <= options.max_size
        if (not whole or mail.forged > MOST_FORGED) and not options.after_queue:
            entry.outcome, entry.detail = "refused", replies.TOO_LARGE.decode()
            return refusal(replies.TOO_LARGE)
        header = mail.header()
        message = mail.text(header)
        verdict = judge.classify(message, entry)
        if judge.rejects(verdict):
            entry.outcome = "rejected"
            return refusal(replies.SPAM_REJECTED)
        if whole and (maildir := judge.quarantine_for(verdict)):
            tagged = judge.tagged(message, verdict)
            entry.detail = quarantine.keep(maildir, tagged, mail.sender, mail.recipients)
            entry.outcome = "quarantined"
            return DISCARD
        entry.outcome = "tagged"
        return mail.edits(header, verdict, judge.subject_tag) + CONTINUE
