"""A worker's side of one kind of helper."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from crmpy.errors import CrmpyError
from crmpy.server.arena import BLOCK, own_arena
from crmpy.server.filter_service import FilterService
from crmpy.server.helpers.channel import HelperChannel
from crmpy.server.spool import Span, Spool

# A helper needs up to four times its message in memory, so larger ones go one at a time.
HUGE_BYTES = 10 << 20

# A job's message: the blocks to send, their size, and the pieces of the arena that follow them.
Text = tuple[Iterable[bytes], int, Sequence[Span]]


class HelperPool:
    """Start `size` helpers for each worker. A helper serves one worker until either ends.

    `seconds` is a limit on each whole job; without it, a job sets its own. If the helpers
    `train`, one whose job is cancelled is killed, so that the job cannot take effect later.
    """

    def __init__(self, size: int, seconds: float = 0, trains: bool = False) -> None:
        self.size = size
        self.seconds = seconds
        self.trains = trains
        self.workers_end, self.helpers_end = socket.socketpair()
        self.workers_end.setblocking(False)
        self._free = asyncio.Semaphore(size)
        self._huge = asyncio.Lock()
        # With each helper's process id. The last one used comes first, as its caches are warm.
        self._idle: list[tuple[HelperChannel, int]] = []

    async def run(self, job: Callable[..., Any], text: Text, *arguments: object) -> Any:
        """`job(filter_service, message, *arguments)`. If that gives bytes, they come as a Spool."""
        blocks, size, spans = text
        is_huge = size + len(spans) * BLOCK > HUGE_BYTES
        async with self._huge if is_huge else nullcontext(), self._free:
            channel, pid = self._take_idle() or await self._connect()
            try:
                result, answer = await channel.ask((job.__name__, spans, arguments), blocks, size)
            except BaseException:
                # An open channel shows that the process id is still the helper's.
                if self.trains and not channel.wire.is_closing():
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                channel.wire.abort()
                raise
            self._idle.append((channel, pid))
        if isinstance(result, CrmpyError):
            raise result
        return answer if result is Spool else result

    def _take_idle(self) -> tuple[HelperChannel, int] | None:
        while self._idle:
            if not (helper := self._idle.pop())[0].wire.is_closing():
                return helper
        return None

    async def _connect(self) -> tuple[HelperChannel, int]:
        channel = await HelperChannel.open(self.workers_end, own_arena().descriptor)
        try:
            return channel, (await channel.ask((FilterService.pid.__name__, (), ())))[0]
        except BaseException:
            channel.wire.abort()
            raise
