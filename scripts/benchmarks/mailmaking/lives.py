"""Lives: what a user has trained, and the mail that then arrives.

`scripts/bench lives` measures the filter on them, and `scripts/fit` fits its decision to others.
"""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmarks.harness import Bench
from benchmarks.mailmaking import editing
from benchmarks.mailmaking.campaigns import copies
from benchmarks.mailmaking.mailboxes import VARIED, Mailbox, mailbox, strangers
from benchmarks.mailmaking.sets import LISTS, Mail

HAM = 135
SEEDS = range(6)
SPAM_COUNTS = (15, 40, 150)
COPIES, FROM_ELSEWHERE = 600, 500
MOST_LATER_HAM, MOST_LATER_SPAM = 1000, 300
# The kinds of life.
SMALL, FIRST_WEEK, IN_ORDER, SETTLED = "small", "first week", "first week, in order", "settled"
FLOOD, HAM_FLOOD, ELSEWHERE = "flood", "flood of ham", "spam from elsewhere"
WRONG, LOPSIDED, REPETITIVE, NARROW = "wrong labels", "lopsided", "repetitive", "narrow"


class Life(NamedTuple):
    """`size` is the ham and the spam that it started with. `strangers` is new kinds of ham."""

    kind: str
    mailbox: Mailbox
    size: tuple[int, int]
    training: Mail
    later: Mail
    strangers: dict[str, list[bytes]]


def _as(spam: bool, messages: Sequence[bytes]) -> Mail:
    return [(message, spam) for message in messages]


def start(kind: str, box: Mailbox, ham: int, spam: int, seed: int) -> Life:
    """The first of each class are trained: mixed, or one folder after the other, by the seed."""
    ham, spam = min(ham, len(box.ham) * 2 // 3), min(spam, len(box.spam) * 2 // 3)
    draw = random.Random(seed)
    training = _as(False, box.ham[:ham]) + _as(True, box.spam[:spam])
    draw.shuffle(training)
    if seed % 3:
        training.sort(key=lambda lesson: lesson[1], reverse=seed % 3 == 1)
    later = _as(False, box.ham[ham:][:MOST_LATER_HAM])
    later += _as(True, box.spam[spam:][:MOST_LATER_SPAM])
    draw.shuffle(later)
    return Life(kind, box, (ham, spam), training, later, {})


def _campaign(mail: Sequence[bytes]) -> bytes:
    """The last message with text enough to vary."""
    return next((one for one in reversed(mail) if len(editing.as_text(one)) > 600), mail[-1])


def first_weeks(bench: Bench, name: str, seed: int, ham: int = HAM) -> Iterator[Life]:
    box = mailbox(bench, name).shuffled(seed)
    return (start(FIRST_WEEK, box, ham, spam, seed) for spam in SPAM_COUNTS)


def troubles(bench: Bench, name: str, seed: int) -> Iterator[Life]:
    """The last of the first weeks, and then training that should do it no harm."""
    box, draw = mailbox(bench, name).shuffled(seed), random.Random(seed)
    life, reworded = start(FIRST_WEEK, box, HAM, SPAM_COUNTS[-1], seed), draw.uniform(0.05, 0.35)
    flood = copies(_campaign(box.spam), bench.scaled(COPIES), seed, reworded)
    notices = copies(_campaign(box.ham[:HAM]), bench.scaled(COPIES), seed, reworded, False)
    foreign = mailbox(bench, LISTS[0] if name == "modern" else "modern").shuffled(seed).spam
    for kind, more in (
        (FLOOD, _as(True, flood)),
        (HAM_FLOOD, _as(False, notices)),
        (ELSEWHERE, _as(True, foreign[:FROM_ELSEWHERE])),
    ):
        yield life._replace(kind=kind, training=life.training + more)
    mistaken = [(message, spam != (draw.random() < 0.02)) for message, spam in life.training]
    yield life._replace(kind=WRONG, training=mistaken)


def little_ham(bench: Bench, name: str, seed: int, ham: int = 10) -> Iterator[Life]:
    """Up to 500 spam, with a few ham; and again with all but two of those from one template."""
    box = mailbox(bench, name).shuffled(seed)
    life = start(LOPSIDED, box, ham, (500, 500, 150, 40)[seed % 4], seed)
    yield life
    notices = iter(copies(_campaign(box.ham[:ham]), ham, seed, 0.1, new_senders=False))
    kept = box.ham[:2]
    training = [
        (one if spam or one in kept else next(notices), spam) for one, spam in life.training
    ]
    yield life._replace(kind=REPETITIVE, training=training)


def narrow(
    bench: Bench, name: str, seed: int | None, ham: int = 10_000, spam: int = 10_000
) -> Life:
    """All the ham is one mailing list's."""
    life = start(NARROW, mailbox(bench, name).shuffled(seed), ham, spam, seed or 0)
    good = dict(strangers(bench, name, False))
    good |= {f"{kind}, disguised": mail for kind, mail in strangers(bench, name, True).items()}
    return life._replace(strangers=good)


def for_fitting(bench: Bench, name: str) -> Iterator[Life]:
    """Lives of every kind and size, on seeds that the benchmark does not use."""
    box = mailbox(bench, name)
    for seed, size in enumerate([(12, 12), (30, 10), (30, 30)], 100):
        yield start(SMALL, box.shuffled(seed), *size, seed)
    for seed in range(100, 104):
        yield from little_ham(bench, name, seed)
        yield from little_ham(bench, name, seed + 4, 30)
    if name not in VARIED:
        for seed, size in enumerate([(135, 15), (135, 40), (135, 150), (400, 200), (60, 400)]):
            yield narrow(bench, name, 100 + seed, *size)
        yield from (narrow(bench, name, seed) for seed in (None, 100, 101, 102))
        return
    for seed in range(100, 106):
        yield from first_weeks(bench, name, seed, (HAM, HAM, 50, HAM, 300, 600)[seed % 6])
    for seed in range(100, 102):
        yield from troubles(bench, name, seed)
    for seed, spam in enumerate(SPAM_COUNTS):
        yield start(IN_ORDER, box, 300, spam, seed)
    for seed, size in enumerate([(600, 600), (1500, 500), (3000, 1000), (2500, 100), (1000, 25)]):
        life = start(SETTLED, box.shuffled(100 + seed), *size, seed)
        # Of the varied mailboxes, only this one has real headers and none of the strangers.
        yield life._replace(strangers=strangers(bench, name, False)) if name == VARIED[0] else life
