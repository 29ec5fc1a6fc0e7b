"""Recording for a busy server, where a batch costs half as much as its lines one by one."""

import asyncio
import time
from typing import Any

from crmpy.history.lines import verdict_line
from crmpy.history.recording import append_if_on

# Too short for anyone to notice that a message is not in the history yet.
DELAY_SECONDS = 0.02
# After a pause this long there is time to spare, and nothing waits.
QUIET_SECONDS = 0.005


class Backlog:
    """For one event loop. Call `flush` before it ends."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._last = 0.0
        self._waiting: list[tuple[tuple[Any, ...], dict[str, Any], float]] = []

    def record(self, *arguments: Any, **facts: Any) -> None:
        """It takes what `verdict_line` does."""
        self._waiting.append((arguments, facts, now := time.time()))
        quiet, self._last = now - self._last > QUIET_SECONDS, now
        if quiet:
            self.flush()
        elif len(self._waiting) == 1:
            asyncio.get_running_loop().call_later(DELAY_SECONDS, self.flush)

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            lines = (verdict_line(*arguments, **facts, at=at) for arguments, facts, at in waiting)
            append_if_on(self._directory, lines)
