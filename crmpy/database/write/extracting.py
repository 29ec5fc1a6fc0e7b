"""Reading messages' features on other cores, ahead of the one that learns them in order.

Features depend on the message alone, so the model is the same on any number of cores.
"""

from __future__ import annotations

import fcntl
import marshal
import os
import signal
from collections.abc import Generator, Sequence
from contextlib import suppress
from io import BufferedReader
from itertools import cycle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.interface import Model

# Starting a helper costs as much as extracting some 50 messages.
FEWEST_WORTH_HELP = 256
# Extracting takes two or three times as long as learning, so more helpers would only wait.
MOST_HELPERS = 3
# A helper hands over so many at once, and the pipe holds a few such groups.
_GROUP = 16
_PIPE_BYTES = 1 << 20
_SIZE_BYTES = 4


def extracted(model: Model, messages: Sequence[bytes], cores: int) -> Generator[bytes, None, None]:
    """Each message's features, or b"" to leave that to `learn`. Close it when done."""
    groups = [messages[at : at + _GROUP] for at in range(0, len(messages), _GROUP)]
    worthwhile = cores > 1 and len(messages) >= FEWEST_WORTH_HELP and model.extract(messages[0])
    count = min(cores, MOST_HELPERS) if worthwhile else 0
    pipes: list[BufferedReader] = []
    helpers: list[int] = []
    try:
        with suppress(OSError):  # Out of processes or files: the groups with no helper fall to us.
            for turn in range(count):
                _start(model, groups[turn::count], pipes, helpers)
        for group, turn in zip(groups, cycle(range(count or 1))):
            features = _receive(pipes[turn]) if turn < len(helpers) else None
            yield from features or [b""] * len(group)
    finally:
        for pipe in pipes:
            pipe.close()
        for helper in helpers:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(helper, signal.SIGKILL)
                os.waitpid(helper, 0)


def _start(
    model: Model, groups: list[Sequence[bytes]], pipes: list[BufferedReader], helpers: list[int]
) -> None:
    reading, writing = os.pipe()
    pipes.append(open(reading, "rb"))  # noqa: SIM115
    with open(writing, "wb") as sink:
        with suppress(AttributeError, OSError):  # Only Linux can, and it has a quota.
            fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        if helper := os.fork():
            helpers.append(helper)
            return
        try:
            # So that writing fails, and lets go of the database's lock, if the trainer is killed.
            for pipe in pipes:
                pipe.close()
            for group in groups:
                data = marshal.dumps([model.extract(message) for message in group])
                sink.write(len(data).to_bytes(_SIZE_BYTES))
                sink.write(data)
                sink.flush()
        finally:
            os._exit(os.EX_OK)


def _receive(pipe: BufferedReader) -> list[bytes] | None:
    """None if the helper has died."""
    size = int.from_bytes(pipe.read(_SIZE_BYTES))
    data = pipe.read(size)
    return marshal.loads(data) if size and len(data) == size else None
