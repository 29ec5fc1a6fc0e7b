"""A worker's side of one kind of helper."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from typing import Any

from crmpy.errors import CrmpyError
from crmpy.server.helpers.channel import HelperChannel
from crmpy.server.spool import Spool

# A helper needs up to four times its message in memory, so larger ones go one at a time.
HUGE_BYTES = 10 << 20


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

    async def run(
        self, job: Callable[..., Any], blocks: Iterable[bytes], size: int, *arguments: object
    ) -> Any:
        """`job(filter_service, message, *arguments)`. If that gives bytes, they come as a Spool."""
        async with self._huge if size > HUGE_BYTES else nullcontext(), self._free:
            channel, pid = self._take_idle() or await self._connect()
            try:
                result, text = await channel.ask((job, arguments), blocks, size)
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
        return text if result is Spool else result

    def _take_idle(self) -> tuple[HelperChannel, int] | None:
        while self._idle:
            if not (helper := self._idle.pop())[0].wire.is_closing():
                return helper
        return None

    async def _connect(self) -> tuple[HelperChannel, int]:
        channel = await HelperChannel.open(self.workers_end, shares_memory=not self.seconds)
        try:
            return channel, (await channel.ask((own_pid, ())))[0]
        except BaseException:
            channel.wire.abort()
            raise


def own_pid(*_: object) -> int:
    return os.getpid()
