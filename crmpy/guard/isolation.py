"""The guard: work on mail runs in forked children, so that a hang or a crash costs one message.

CrmpyError and OSError are not a message's fault, so they are raised again in the parent. Any
other exception counts as a crash.
"""

import mmap
import os
import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Any, Generic, NamedTuple, TypeVar

from crmpy.batches import batches
from crmpy.errors import CrmpyError
from crmpy.guard.child import Channel, Child, crash_reason, start_timer, stop_timer

Item = TypeVar("Item")
Result = TypeVar("Result")

# Enough that passing a batch costs little beside the work on it.
BATCH_ITEMS = 256
BATCH_BYTES = 2 << 20
# Small items that start this soon after one another share a timer, as setting it is not free.
_SHARED_TIMER_SECONDS, _SMALL_ITEM = 0.02, 64 << 10


class Failure(NamedTuple):
    """Why there is no result, such as "it took too long". `item` is from `Watch.start`."""

    reason: str
    item: int | None = None


def isolated(
    work: Callable[[list[Item]], Iterable[Result]],
    items: Iterable[Item],
    size_of: Callable[[Item], int],
    jobs: int = 1,
) -> Generator[tuple[Item, Result | Failure], None, None]:
    """Each item with its result, in order and in bounded memory, from up to `jobs` children.

    `work` gives one result for each item of a batch. When a batch fails, its items are tried one
    by one, so `work` must be safe to repeat. Items and results are pickled; `work` is inherited.
    """
    workers = [_Worker(work, size_of) for _ in range(jobs)]
    idle, busy = workers.copy(), deque[_Worker[Item, Result]]()
    try:
        for batch in batches(items, size_of, BATCH_ITEMS, BATCH_BYTES):
            worker = idle.pop() if idle else busy.popleft()
            done = worker.finish()
            worker.start(batch)
            busy.append(worker)
            yield from done
        for worker in busy:
            yield from worker.finish()
    finally:
        for worker in workers:
            worker.stop()


class _Worker(Generic[Item, Result]):
    """One child at a time, forked at first use and again after it dies."""

    def __init__(
        self, work: Callable[[list[Item]], Iterable[Result]], size_of: Callable[[Item], int]
    ) -> None:
        self._work = work
        self._size_of = size_of
        self._child: Child | None = None
        self._batch: list[Item] = []

    def start(self, batch: list[Item]) -> None:
        self._batch = batch
        if self._child:
            self._child.channel.send(pickle.dumps(batch))
        else:
            with suppress(BlockingIOError):  # Out of processes: `finish` does the work, unguarded.
                self._child = Child(self._serve)

    def finish(self) -> Iterator[tuple[Item, Result | Failure]]:
        batch, self._batch = self._batch, []
        if not self._child:
            return zip(batch, list(self._work(batch)) if batch else (), strict=True)
        answer = self._child.channel.receive()
        results = Failure(self.stop()) if answer is None else _unpack(answer)
        if not isinstance(results, Failure):
            return zip(batch, results, strict=True)
        if len(batch) == 1:
            return iter([(batch[0], results)])
        return iter([pair for item in batch for pair in self._alone(item)])

    def _alone(self, item: Item) -> Iterator[tuple[Item, Result | Failure]]:
        self.start([item])
        return self.finish()

    def stop(self) -> str:
        child, self._child = self._child, None
        return child.end() if child else ""

    def _serve(self, parent: Channel) -> None:
        while True:
            # Giving up on a batch too soon loses nothing, as each item then has its own try.
            start_timer(sum(map(self._size_of, self._batch)), 1 if len(self._batch) == 1 else 0.5)
            answer = _attempt(lambda: list(self._work(self._batch)))
            stop_timer()
            parent.send(answer)
            if (request := parent.receive()) is None:
                return
            self._batch = pickle.loads(request)


class Watch:
    """How `run_watched`'s function says what it is doing. It ends the child of a dead parent."""

    def __init__(self) -> None:
        self._parent = os.getpid()
        # Shared with the child: its item plus one, or 0 between items.
        self._progress = memoryview(mmap.mmap(-1, 8)).cast("Q")
        self._timer_serves_until = 0.0

    def start(self, item: int, size: int = 0) -> None:
        """Work on this item, of `size` bytes, begins now, under the time limit."""
        self._progress[0] = item + 1
        now, is_small = monotonic(), size <= _SMALL_ITEM
        if now > self._timer_serves_until or not is_small:
            self._end_if_orphaned()
            start_timer(size)
            self._timer_serves_until = now + _SHARED_TIMER_SECONDS * is_small

    def stop(self) -> None:
        """What follows, such as a commit, has no time limit and is no item's fault."""
        stop_timer()
        self._end_if_orphaned()
        self._progress[0], self._timer_serves_until = 0, 0.0

    @property
    def item(self) -> int | None:
        return self._progress[0] - 1 if self._progress[0] else None

    def _end_if_orphaned(self) -> None:
        if os.getppid() != self._parent:
            os._exit(os.EX_SOFTWARE)


def run_watched(work: Callable[[Watch], Result]) -> Result | Failure:
    """Call `work` once, in a child. It is for work with state, which cannot simply be repeated."""
    watch = Watch()

    def main(parent: Channel) -> None:
        answer = _attempt(lambda: work(watch))
        stop_timer()
        parent.send(answer)

    child = Child(main)
    try:
        answer = child.channel.receive()
    finally:
        death = child.end()
    result: Result | Failure = Failure(death) if answer is None else _unpack(answer)
    return Failure(result.reason, watch.item) if isinstance(result, Failure) else result


def _attempt(work: Callable[[], object]) -> bytes:
    try:
        return pickle.dumps(work())
    except (CrmpyError, OSError) as error:
        return pickle.dumps(error)
    except Exception as error:
        return pickle.dumps(Failure(crash_reason(error)))


def _unpack(answer: bytes) -> Any:
    if isinstance(result := pickle.loads(answer), Exception):
        raise result
    return result
