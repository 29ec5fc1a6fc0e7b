"""Classifying many messages under the guard, on several cores, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from crmpy import engines
from crmpy.batches import batches
from crmpy.filter import Filter
from crmpy.guard.isolation import (
    BATCH_BYTES,
    BATCH_ITEMS,
    Failure,
    Result,
    Watch,
    isolated,
    run_watched,
)
from crmpy.mail.stores import skips
from crmpy.mail.stores.folders import regular_size
from crmpy.mail.stores.mailboxes import OnSkip, Stored, holds_one, list_files, read_file
from crmpy.verdict import BY_FAILURE, Verdict, unscored

# A message's source, label, pR and reason, and whether it broke the classifier.
Judged = tuple[str, str, float, str, bool]
# What came of one file: its verdicts, and what was skipped. None if it is too large to read whole.
_Outcome = tuple[list[Judged], list[tuple[str, str]]] | None


def classify_isolated(
    spam_filter: Filter, messages: Iterable[bytes], jobs: int = 1
) -> Iterator[Verdict]:
    """The verdicts in order. One that breaks the classifier gets its rule's, or else is unsure."""
    spam_filter.prepare()
    for message, verdict in isolated(spam_filter.classify_many, messages, len, jobs):
        if isinstance(verdict, Failure):
            verdict = _by_rules(spam_filter, message, verdict.reason)
        yield verdict


def _by_rules(spam_filter: Filter, message: bytes, why: str) -> Verdict:
    """Under the guard too, since it may be the header that nothing can read."""
    verdict = _once(lambda: spam_filter.classify_unscored(message, why), len(message))
    return unscored(why) if isinstance(verdict, Failure) else verdict


def _once(work: Callable[[], Result], size: int) -> Result | Failure:
    def timed(watch: Watch) -> Result:
        watch.start(0, size)
        return work()

    return run_watched(timed)


def classify_files(
    spam_filter: Filter, paths: Iterable[str], jobs: int, on_skip: OnSkip
) -> Iterator[Judged]:
    """A file is cheaper for a child to read than to be sent. Only a large mbox is split up here."""
    spam_filter.prepare()
    settings = spam_filter.settings
    # How much of a message, besides its header, can affect the verdict; 0 for all of it.
    enough = 0 if settings.priority_list else engines.bytes_read(settings) or 0

    def size_of(path: str) -> int:
        """It costs a system call, which pays only when there is work to share out."""
        return min(regular_size(path), enough or BATCH_BYTES) if jobs > 1 else 0

    def work(files: list[str]) -> list[_Outcome]:
        return _judge_files(spam_filter, files, enough)

    for path, outcome in isolated(work, list_files(paths, on_skip), size_of, jobs):
        if isinstance(outcome, tuple):
            for source, why in outcome[1]:
                on_skip(source, why)
            yield from outcome[0]
        elif outcome:
            yield from _after_failure(spam_filter, path, outcome.reason, on_skip)
        else:
            yield from _judge_each(spam_filter, read_file(path, on_skip), jobs)


def _judged(source: str, verdict: Verdict) -> Judged:
    return str(source), verdict.label, verdict.pr, verdict.reason, verdict.decided_by == BY_FAILURE


def _judge_files(spam_filter: Filter, paths: list[str], enough: int) -> list[_Outcome]:
    """Reading and judging take turns by the batch, so that each keeps the caches warm."""
    outcomes: list[_Outcome] = []

    def mail() -> Iterator[tuple[Stored, list[Judged]]]:
        for path in paths:
            judged: list[Judged] = []
            found = read_file(path, on_skip, None, enough)
            if type(found) is not tuple and not _is_small(path):
                outcomes.append(None)
                continue
            outcomes.append((judged, []))
            for stored in found:
                yield stored, judged

    def on_skip(source: str, why: str) -> None:
        if outcome := outcomes[-1]:
            outcome[1].append((source, why))

    for batch in batches(mail(), lambda pair: len(pair[0].message), BATCH_ITEMS, BATCH_BYTES):
        verdicts = spam_filter.classify_many([stored.message for stored, _ in batch])
        for (stored, judged), verdict in zip(batch, verdicts, strict=True):
            judged.append(_judged(stored.source, verdict))
    return outcomes


def _is_small(path: str) -> bool:
    size = regular_size(path)
    return 0 < size <= BATCH_BYTES or bool(size and holds_one(path))


def _after_failure(spam_filter: Filter, path: str, why: str, on_skip: OnSkip) -> Iterator[Judged]:
    """The fault may be the file's reader's, or that of one message among several."""
    count = _once(lambda: sum(1 for _ in read_file(path, lambda *_: None)), regular_size(path))
    if isinstance(count, Failure):
        on_skip(path, skips.Unusable(f"reading it failed: {count.reason}"))
    elif count == 1 and regular_size(path) <= BATCH_BYTES:  # A larger one is owed more time.
        for stored in read_file(path, on_skip):
            yield _judged(stored.source, _by_rules(spam_filter, stored.message, why))
    else:
        yield from _judge_each(spam_filter, read_file(path, on_skip), 1)


def _judge_each(spam_filter: Filter, mail: Iterable[Stored], jobs: int) -> Iterator[Judged]:
    sources: deque[str] = deque()

    def messages() -> Iterator[bytes]:
        for stored in mail:
            sources.append(stored.source)
            yield stored.message

    for verdict in classify_isolated(spam_filter, messages(), jobs):
        yield _judged(sources.popleft(), verdict)
