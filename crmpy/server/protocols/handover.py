"""The server's side of gateways/handover.py: `crmpy filter`, `train` and `forget`.

To decline is to hang up. The client then does the work, and reports any error, itself.
"""

import asyncio
import marshal
import select
import time
from collections.abc import Iterable
from itertools import chain

from crmpy.database.location import user_name
from crmpy.errors import CrmpyError
from crmpy.gateways import handover
from crmpy.gateways.teaching_terms import TeachingRequest
from crmpy.server.filter_service import FilterService
from crmpy.server.policy import Envelope
from crmpy.server.protocols.connections import Connection, WorkerState
from crmpy.server.reporter import DeliveryRecord
from crmpy.server.spool import Spool

LONGEST_FIELDS = 4096
_VERBS = {True: "train --spam", False: "train --ham", None: "forget"}


class HandoverConnection(Connection):
    gateway = "pipe"

    def __init__(self, worker: WorkerState, greeting: bytes) -> None:
        super().__init__(worker)
        self._greeting = greeting
        self._head = b""
        self._size = 0
        self._message = Spool()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if not self.admit(transport):
            return
        if handover.is_own_account(transport.get_extra_info("socket")):
            self.wire.write(self._greeting)
        else:
            self.wire.close()

    def connection_lost(self, exc: Exception | None) -> None:
        # A lesson that took effect later could overwrite a label given meanwhile.
        self.cancel_work()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        self.began_at = self.began_at or self.heard_at
        if not self._size:
            head = self._head = self._head + data
            if len(head) < handover.SIZES_BYTES:
                return
            start, size = handover.frame_sizes(head)
            largest = min(handover.LARGEST_MESSAGE, self.worker.options.max_size)
            if start > LONGEST_FIELDS or not 0 < size <= largest:
                return self.wire.abort()
            if len(head) < start:
                return
            self._head, self._size, data = head[:start], size, head[start:]
        self._message.write(data)
        if self._message.size > self._size:
            self.wire.abort()
        elif self._message.size == self._size:
            self.start_work(self._serve())

    async def _serve(self) -> None:
        record = DeliveryRecord(self.gateway, self.client, self._size)
        answer = None
        try:
            verb, fields = marshal.loads(self._head[handover.SIZES_BYTES :])
            # An unusable name raises, so that the client reports it.
            record.user = None if fields["user"] is None else user_name(fields["user"])
            if verb == handover.FILTER:
                answer = await self._filter(record)
            elif verb == handover.TEACH and not self._client_has_left():
                answer = await self._teach(TeachingRequest(**fields), record)
        except (CrmpyError, OSError):
            pass
        if answer:
            await self.send_blocks(answer)
            self.worker.reporter.report(record)
        self.wire.close()

    def _client_has_left(self) -> bool:
        """If this process was held up, the request's end may be waiting right behind it."""
        if self.wire.is_closing():
            return True
        poller = select.poll()
        poller.register(self.wire.get_extra_info("socket").fileno(), select.POLLIN)
        return bool(poller.poll(0))

    async def _filter(self, record: DeliveryRecord) -> Iterable[bytes]:
        """Where the body starts, and the new header."""
        envelope = Envelope(self.gateway, None, [record.user] if record.user else [], self._size)
        (disposition,) = await self.worker.judge(self._message, envelope, record)
        record.end("tagged")
        tagged = await self.worker.dispatcher.tagged(
            self._message, disposition.verdict, disposition.marks
        )
        head = handover.frame_head(tagged.body_start, tagged.header.size)
        return chain([head], tagged.header.blocks())

    async def _teach(self, request: TeachingRequest, record: DeliveryRecord) -> list[bytes] | None:
        dispatcher = self.worker.dispatcher
        async with dispatcher.turn_to_train(record.user):
            reply = await dispatcher.train(FilterService.teach_as_command, self._message, request)
        if not reply:
            return None
        record.is_mail = False
        record.end("taught", _VERBS[request.spam])
        return [handover.frame_head(vars(reply), 0)]
