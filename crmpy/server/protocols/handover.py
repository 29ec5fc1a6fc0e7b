"""The server's side of gateways/handover.py: `crmpy filter`, `train` and `forget`.

To decline is to hang up. The client then does the work, and reports any error, itself.
"""

import asyncio
import time
from collections.abc import Iterable
from itertools import chain

from crmpy.errors import CrmpyError
from crmpy.gateways import handover
from crmpy.server.handling import Handling
from crmpy.server.judge import Judge, Marks
from crmpy.server.protocols.connections import Connection, Service
from crmpy.server.spool import Spool

LONGEST_REQUEST = 1024


class HandoverConnection(Connection):
    gateway = "pipe"

    def __init__(self, service: Service, greeting: bytes) -> None:
        super().__init__(service)
        self._greeting = greeting
        self._line = b""
        self._words: list[str] = []
        self._size = 0
        self._message = Spool()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if not self.admit(transport):
            return
        if handover.is_own_account(transport.get_extra_info("socket")):
            self.wire.write(self._greeting)
        else:
            self.wire.close()

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        self.began_at = self.began_at or self.heard_at
        if not self._words:
            self._line, whole, data = (self._line + data).partition(b"\n")
            if len(self._line) > LONGEST_REQUEST or (whole and not self._read_request()):
                return self.wire.abort()
        self._message.write(data)
        if self._message.size > self._size:
            self.wire.abort()
        elif self._words and self._message.size == self._size:
            self.start_work(self._serve())

    def _read_request(self) -> bool:
        size, *self._words = self._line.decode(errors="replace").split("\0")
        self._size = int(size) if size.isdecimal() else 0
        largest = min(handover.LARGEST_MESSAGE, self.service.options.max_size)
        return 0 < self._size <= largest and len(self._words) >= 2

    async def _serve(self) -> None:
        verb, user, *flags = self._words
        handling = Handling(self.gateway, self.client, self._size)
        handling.user = user or None
        try:
            if verb == "filter":
                answer = await self._filter(handling)
            else:
                answer = await self._teach(verb, flags, handling)
        except (CrmpyError, OSError):
            answer = None
        # A client that has left does the work itself, and records it too.
        if answer and not self.wire.is_closing():
            await self.send_blocks(answer)
            self.service.reporter.report(handling)
        self.wire.close()

    async def _filter(self, handling: Handling) -> Iterable[bytes] | None:
        """The new header, and where the body starts. The server's own options play no part."""
        dispatcher = self.service.dispatcher
        if handling.user:
            dispatcher.judge.shared.for_user(handling.user)  # An unusable name is an error.
        findings = await dispatcher.examine(self._message, [handling.user], from_mta=False)
        if findings.failure:
            return None
        handling.findings, handling.verdict = findings, findings.mildest
        handling.end("tagged")
        marks = Marks(findings.spam_headers)
        tagged = await dispatcher.tagged(self._message, findings.mildest, marks)
        return chain([b"%d %d\n" % (tagged.header.size, tagged.body_start)], tagged.header.blocks())

    async def _teach(self, verb: str, flags: list[str], handling: Handling) -> list[bytes] | None:
        """What the command wrote to its output, and then to its errors."""
        if verb not in handover.TEACHING_FLAGS or not handover.TEACHING_FLAGS[verb] >= set(flags):
            return None
        user, train = handling.user, self.service.dispatcher.train
        arguments = [verb, *flags, *([f"--user={user}"] if user else [])]
        if not (said := await train(user, Judge.run_command, self._message, arguments)):
            return None
        output, errors = said
        handling.end("taught", " ".join([verb, *flags]))
        return [b"%d %d\n" % (len(output + errors), len(output)) + output + errors]
