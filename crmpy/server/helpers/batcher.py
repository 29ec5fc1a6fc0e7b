"""Judging small messages in batches: one trip to a helper serves all that are waiting."""

import asyncio
from collections.abc import Iterable
from typing import Any

from crmpy.server.examiner import Findings
from crmpy.server.filter_service import FilterService
from crmpy.server.helpers.pool import HelperPool
from crmpy.server.policy import Envelope

# What a batch may cost, in bytes of mail. The costliest mail of this size takes some 20 ms.
BATCH_BYTES = 256 << 10
# When a batch has been out for this long, the next goes to another helper.
OVERTAKE_SECONDS = 0.02

# A message, its envelope, its cost, and where its findings go.
_Waiting = tuple[bytes, Envelope, int, "asyncio.Future[Findings | None]"]


class Batcher:
    def __init__(self, pool: HelperPool) -> None:
        self._pool = pool
        self._waiting: list[_Waiting] = []
        self._senders: set[asyncio.Task[None]] = set()
        self._overtaking: asyncio.TimerHandle | None = None

    def examine(
        self, message: bytes, envelope: Envelope, cost: int
    ) -> asyncio.Future[Findings | None]:
        """Its findings, or None if anything went wrong, which a try on its own will tell."""
        loop = asyncio.get_running_loop()
        result = loop.create_future()
        self._waiting.append((message, envelope, cost, result))
        if not self._senders:
            self._add_sender()
        elif not self._overtaking:
            self._overtaking = loop.call_later(OVERTAKE_SECONDS, self._overtake, result)
        return result

    def _overtake(self, first: asyncio.Future[Any]) -> None:
        self._overtaking = None
        if self._waiting:
            oldest = self._waiting[0][3]
            if oldest is first and len(self._senders) < self._pool.size:
                self._add_sender()
            loop = asyncio.get_running_loop()
            self._overtaking = loop.call_later(OVERTAKE_SECONDS, self._overtake, oldest)

    def _add_sender(self) -> None:
        self._senders.add(asyncio.create_task(self._send_all()))

    async def _send_all(self) -> None:
        try:
            while self._waiting:
                await self._send(self._take_batch())
        finally:
            self._senders.discard(asyncio.current_task())

    def _take_batch(self) -> list[_Waiting]:
        count = cost = 0
        while count < len(self._waiting) and cost < BATCH_BYTES:
            cost += self._waiting[count][2]
            count += 1
        batch, self._waiting = self._waiting[:count], self._waiting[count:]
        return batch

    async def _send(self, batch: list[_Waiting]) -> None:
        results: Iterable[Findings | None] = [None]
        try:
            mail = [(it[0], tuple(it[1])) for it in batch]
            packed = await self._pool.run(FilterService.examine_batch, ((), 0, ()), mail)
            results = map(Findings.unpacked, packed)
        except Exception:
            if len(batch) > 1:
                # Which one was to blame is not known, so each is tried alone.
                await asyncio.gather(*(self._send([it]) for it in batch))
                return
        for (_, _, _, future), result in zip(batch, results, strict=True):
            if not future.done():  # Else its client has gone.
                future.set_result(result)
