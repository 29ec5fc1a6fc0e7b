"""The ways in which people really start: one folder after another, lopsided, or with little."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import Bench, print_table
from benchmarks.harness.peers import PEERS, Crm114, new_peer
from benchmarks.harness.tables import US
from benchmarks.harness.workloads import Workload
from crmpy.database.memory import MemoryDatabase
from crmpy.lab.corpus import Labelled
from crmpy.lab.metrics import ranking_error
from crmpy.settings import Settings
from crmpy.verdict import GOOD, SPAM, label_for

SLOW = True


def run(bench: Bench) -> None:
    mixed = bench.training
    unseen = bench.unseen[: bench.scaled(len(bench.unseen))]
    files = bench.written([item.message for item in unseen])
    labels = [item.spam for item in unseen]
    starts = {
        "Mixed": mixed,
        "All spam, then all ham": sorted(mixed, key=lambda item: not item.spam),
        "All ham, then all spam": sorted(mixed, key=lambda item: item.spam),
        "100 spam, 2,000 ham": _first(mixed, 100, 2000),
        "800 spam, 40 ham": _first(mixed, 800, 40),
        "25 spam, 25 ham": _first(mixed, 25, 25),
    }
    peers = [name for name, program in PEERS.items() if bench.program(program)]
    rows = []
    for title, lessons in starts.items():
        theirs = [ranking_error(_peer(bench, name, lessons, files), labels) for name in peers]
        rows.append((title, *(f"{error:.3f}" for error in theirs), *_ours(lessons, unseen)))
    print_table(
        "(1-ROCA)% on unseen mail",
        ["Training", *peers, US, "Ham marked spam", "Spam marked good", "Unsure"],
        rows,
        f"Trained from the first 3,000 of spamassassin under seed 1, and tried on {len(unseen):,} "
        "others. The counts are ours, at the default thresholds.",
    )


def _first(mail: Sequence[Labelled], spam: int, ham: int) -> list[Labelled]:
    left = {True: spam, False: ham}
    chosen = []
    for item in mail:
        left[item.spam] -= 1
        if left[item.spam] >= 0:
            chosen.append(item)
    return chosen


def _ours(lessons: Sequence[Labelled], unseen: Sequence[Labelled]) -> tuple[str, int, int, int]:
    model = MemoryDatabase(Settings()).model
    for item in lessons:
        model.learn(item.message, item.spam)
    scores = [model.score(item.message) for item in unseen]
    labels = [item.spam for item in unseen]
    verdicts = [label_for(pr, model.good_threshold, model.spam_threshold) for pr in scores]
    outcomes = list(zip(labels, verdicts, strict=True))
    unsure = len(verdicts) - verdicts.count(GOOD) - verdicts.count(SPAM)
    error = f"{ranking_error(scores, labels):.3f}"
    return error, outcomes.count((False, SPAM)), outcomes.count((True, GOOD)), unsure


def _peer(bench: Bench, name: str, lessons: Sequence[Labelled], unseen: Workload) -> list[float]:
    peer = new_peer(name, bench.folder("peer"))
    if isinstance(peer, Crm114):
        peer.online((Path(item.source), item.spam) for item in lessons)
        return [float(line) for line in peer.bulk(unseen).output().splitlines()]
    for spam in True, False:
        peer.train({spam: bench.written([item.message for item in lessons if item.spam == spam])})
    return peer.scores(unseen)
