"""Running a report's measurements on every core."""

import multiprocessing
import signal
from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from typing import Any, Protocol, TypeVar

from crmpy.batches import usable_cores
from crmpy.errors import CrmpyError

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

# Each worker holds its own tables, so more would cost memory for little time.
_MOST_WORKERS = 8

_inherited: list[Callable[[], Any]] = []


class Track(Protocol):
    """Passes items through while showing progress."""

    def __call__(
        self, items: Iterable[Item], description: str, total: int | None = None
    ) -> Iterable[Item]: ...


def run_jobs(
    jobs: Mapping[Key, Callable[[], Item]], description: str, track: Track
) -> dict[Key, Item]:
    """Each job's result under its key. Put the longest jobs first.

    Workers are forked, so jobs may be closures over a whole corpus; only results are pickled.
    """
    _inherited[:] = jobs.values()
    pool = ProcessPoolExecutor(
        max(1, min(usable_cores(), len(jobs), _MOST_WORKERS)),
        multiprocessing.get_context("fork"),
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        futures = [pool.submit(_run, number) for number in range(len(jobs))]
        for future in track(as_completed(futures), description, len(futures)):
            future.result()
        return {key: future.result() for key, future in zip(jobs, futures, strict=True)}
    except BrokenExecutor:
        raise CrmpyError(
            f"{description}: a worker was killed, perhaps for lack of memory"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)
        _inherited.clear()


def _run(number: int) -> Any:
    return _inherited[number]()
