"""Classifying many messages on several cores, in order and in bounded memory."""

import signal
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter

from crmpy import engines
from crmpy.batches import batches
from crmpy.filter import Filter
from crmpy.mail.stores.folders import regular_size
from crmpy.mail.stores.mailboxes import OnSkip, Stored, holds_one, list_files, read_file

Judged = tuple[str, str, float, str]  # Source, label, pR, reason.
# A file is cheaper for a worker to read than to be sent. Only a large mbox is split up for them.
Task = list[str | Stored]

TASK_ITEMS = 256
TASK_BYTES = 2 << 20
TASKS_WORTH_A_POOL = 4


def classify_all(
    spam_filter: Filter, paths: Iterable[str], jobs: int, on_skip: OnSkip
) -> Iterator[Judged]:
    files = list_files(paths, on_skip)
    if jobs == 1:
        return _judge(spam_filter, files, on_skip)
    tasks = _tasks(files, _bytes_judged(spam_filter), on_skip)
    first = list(islice(tasks, TASKS_WORTH_A_POOL))
    if len(first) < TASKS_WORTH_A_POOL:
        return _judge(spam_filter, chain.from_iterable(first), on_skip)
    return _in_pool(spam_filter, chain(first, tasks), jobs, on_skip)


def _bytes_judged(spam_filter: Filter) -> int:
    """How much of a message, besides its header, can affect the verdict; 0 for all of it."""
    settings = spam_filter.settings
    return 0 if settings.priority_list else engines.bytes_read(settings) or 0


def _judge(spam_filter: Filter, items: Iterable[str | Stored], on_skip: OnSkip) -> Iterator[Judged]:
    """Reading, judging and printing take turns by the batch, so each keeps the caches warm."""
    enough = _bytes_judged(spam_filter)
    mail = chain.from_iterable(
        read_file(item, on_skip, None, enough) if isinstance(item, str) else [item]
        for item in items
    )
    for batch in batches(mail, lambda stored: len(stored.message), TASK_ITEMS, TASK_BYTES):
        verdicts = spam_filter.classify_many([stored.message for stored in batch])
        yield from [
            (stored.source, verdict.label, verdict.pr, verdict.reason)
            for stored, verdict in zip(batch, verdicts, strict=True)
        ]


def _sized_items(
    files: Iterable[str], enough: int, on_skip: OnSkip
) -> Iterator[tuple[str | Stored, int]]:
    for path in files:
        if 0 < (size := regular_size(path)) <= TASK_BYTES or (size and holds_one(path)):
            yield path, min(size, enough or size)
        else:
            yield from ((stored, len(stored.message)) for stored in read_file(path, on_skip))


def _tasks(files: Iterable[str], enough: int, on_skip: OnSkip) -> Iterator[Task]:
    items = _sized_items(files, enough, on_skip)
    for batch in batches(items, itemgetter(1), TASK_ITEMS, TASK_BYTES):
        yield [item for item, _ in batch]


_worker_filter: list[Filter] = []


def _start_worker(directory: str, user: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _worker_filter.append(Filter.open(directory, user))


def _work(task: Task) -> tuple[list[Judged], list[tuple[str, str]]]:
    skipped: list[tuple[str, str]] = []
    judged = _judge(_worker_filter[0], task, lambda source, why: skipped.append((source, why)))
    return list(judged), skipped


def _in_pool(
    spam_filter: Filter, tasks: Iterator[Task], jobs: int, on_skip: OnSkip
) -> Iterator[Judged]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    where = (spam_filter.directory, spam_filter.user)
    with ProcessPoolExecutor(jobs, get_context("fork"), _start_worker, where) as pool:
        pending = deque(pool.submit(_work, task) for task in islice(tasks, 3 * jobs))
        while pending:
            judged, skipped = pending.popleft().result()
            pending.extend(pool.submit(_work, task) for task in islice(tasks, 1))
            for source, why in skipped:
                on_skip(source, why)
            yield from judged
