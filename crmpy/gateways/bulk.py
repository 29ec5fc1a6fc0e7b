"""Classifying many messages under the guard, on several cores, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter

from crmpy import engines
from crmpy.filter import Filter
from crmpy.guard.isolation import BATCH_BYTES, Failure, Result, Watch, isolated, run_watched
from crmpy.mail.stores import skips
from crmpy.mail.stores.folders import regular_size
from crmpy.mail.stores.mailboxes import OnSkip, Stored, holds_one, list_files, read_file
from crmpy.verdict import Verdict, unscored

# What to print for a message's source and verdict. It may be called in a child.
Line = Callable[[str, Verdict], str]
# Of one file: a line for each message, and (source, why) for each skip.
_Said = list[str | tuple[str, str]]
# None if the file is too large to read whole.
_Outcome = _Said | None
# Reading and judging take turns. This much mail stays in the processor's cache between them.
_TURN_BYTES = 256 << 10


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
    spam_filter: Filter, paths: Iterable[str], jobs: int, on_skip: OnSkip, line: Line
) -> Iterator[str]:
    """A file is cheaper for a child to read than to be sent. Only a large mbox is split up here."""
    spam_filter.prepare()
    settings = spam_filter.settings
    # How much of a message, besides its header, can affect the verdict; 0 for all of it.
    enough = 0 if settings.priority_list else engines.bytes_read(settings) or 0
    # A size costs a system call, which pays only when there is work to share out.
    files = (
        (path, min(regular_size(path), enough or BATCH_BYTES) if jobs > 1 else 0)
        for path in list_files(paths, on_skip)
    )

    def work(batch: list[tuple[str, int]]) -> list[_Outcome]:
        return _judge_files(spam_filter, map(itemgetter(0), batch), enough, line)

    for (path, _), outcome in isolated(work, files, itemgetter(1), jobs):
        if isinstance(outcome, list):
            for said in outcome:
                if isinstance(said, str):
                    yield said
                else:
                    on_skip(*said)
        elif outcome:
            yield from _after_failure(spam_filter, path, outcome.reason, on_skip, line)
        else:
            yield from _judge_each(spam_filter, read_file(path, on_skip), jobs, line)


def _judge_files(
    spam_filter: Filter, paths: Iterable[str], enough: int, line: Line
) -> list[_Outcome]:
    outcomes: list[_Outcome] = []
    outcome: _Said
    messages: list[bytes] = []
    places: list[tuple[_Said, str]] = []
    size = 0

    def on_skip(source: str, why: str) -> None:
        outcome.append((source, why))

    def judge_waiting() -> None:
        for (lines, source), verdict in zip(
            places, spam_filter.classify_many(messages), strict=True
        ):
            lines.append(line(source, verdict))
        places.clear()
        messages.clear()

    for path in paths:
        outcome = []
        found = read_file(path, on_skip, None, enough)
        if type(found) is not tuple and not _is_small(path):
            outcomes.append(None)
            continue
        outcomes.append(outcome)
        for stored in found:
            messages.append(stored.message)
            places.append((outcome, stored.source))
            if (size := size + len(stored.message)) >= _TURN_BYTES:
                judge_waiting()
                size = 0
    judge_waiting()
    return outcomes


def _is_small(path: str) -> bool:
    size = regular_size(path)
    return 0 < size <= BATCH_BYTES or bool(size and holds_one(path))


def _after_failure(
    spam_filter: Filter, path: str, why: str, on_skip: OnSkip, line: Line
) -> Iterator[str]:
    """The fault may be the file's reader's, or that of one message among several."""
    count = _once(lambda: sum(1 for _ in read_file(path, lambda *_: None)), regular_size(path))
    if isinstance(count, Failure):
        on_skip(path, skips.Unusable(f"reading it failed: {count.reason}"))
    elif count == 1 and regular_size(path) <= BATCH_BYTES:  # A larger one is owed more time.
        for stored in read_file(path, on_skip):
            yield line(stored.source, _by_rules(spam_filter, stored.message, why))
    else:
        yield from _judge_each(spam_filter, read_file(path, on_skip), 1, line)


def _judge_each(
    spam_filter: Filter, mail: Iterable[Stored], jobs: int, line: Line
) -> Iterator[str]:
    sources: deque[str] = deque()

    def messages() -> Iterator[bytes]:
        for stored in mail:
            sources.append(stored.source)
            yield stored.message

    for verdict in classify_isolated(spam_filter, messages(), jobs):
        yield line(sources.popleft(), verdict)
