"""Accuracy against bogofilter, CRM114 and a byte 4-gram learner, by the online method."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import geometric_mean

from benchmarks.harness import Bench, grams, print_table
from benchmarks.harness.peers import PEERS, new_peer
from benchmarks.harness.tables import US, against
from benchmarks.mailmaking.sets import LISTS
from crmpy.cli.progress import track
from crmpy.database.memory import MemoryDatabase
from crmpy.lab.corpus import read_corpus
from crmpy.lab.jobs import run_jobs
from crmpy.lab.metrics import ranking_error
from crmpy.lab.online import run_online
from crmpy.settings import Settings

SLOW = True

ROWS = (
    ("spamassassin", 1),
    ("spamassassin", 2),
    ("spamassassin", 3),
    ("spamassassin", None),
    ("enron1", None),
    ("enron2", None),
    ("enron3", None),
)
LIST_ROWS = tuple((name, None) for name in LISTS)
GRAMS = "Byte 4-grams"
ROW_TARGET = 2
MEAN_TARGET = 5


def run(bench: Bench) -> None:
    if bench.quick:
        _compare(bench, "old mail", ROWS[:1])
    else:
        _compare(bench, "old mail", ROWS)
        _compare(bench, "mailing lists", LIST_ROWS)


def _compare(bench: Bench, title: str, rows: Sequence[tuple[str, int | None]]) -> None:
    folders = {name: bench.corpus(name) for name, _ in rows}
    names = [*(name for name, program in PEERS.items() if bench.program(program)), GRAMS, US]
    jobs = {
        (name, corpus, seed): partial(_error, bench, name, folders[corpus], seed)
        for name in names
        for corpus, seed in rows
    }
    errors = run_jobs(jobs, "Accuracy", track)
    table: list[tuple[object, ...]] = []
    ratios = []
    for corpus, seed in rows:
        figures = {name: errors[name, corpus, seed] for name in names}
        best = min((figures[name] for name in names if name != US), default=0)
        ratio = best / figures[US] if best and figures[US] else None
        ratios.append(ratio)
        order = "index order" if seed is None else f"seed {seed}"
        shown = (f"{figure:.4f}" for figure in figures.values())
        table.append((f"{corpus}, {order}", *shown, *against(ratio, ROW_TARGET)))
    mean = geometric_mean(filter(None, ratios)) if all(ratios) else None
    table.append(("Geometric mean", *[""] * len(names), *against(mean, MEAN_TARGET)))
    print_table(
        f"(1-ROCA)% on {title}",
        ["Corpus, order", *names, "Ratio to the best peer", "Target"],
        table,
        "Lower is better. bogofilter learns every message. CRM114 sees the first 16,000 bytes, "
        "and learns when its pR is within 5 (OSB) or 20 (OSBF) of the wrong side.",
    )


def _error(bench: Bench, name: str, folder: Path, seed: int | None) -> float:
    corpus = read_corpus(folder)
    messages = list(islice(corpus.in_order(seed), bench.scaled(len(corpus))))
    labels = [item.spam for item in messages]
    if name == US:
        return ranking_error(run_online(MemoryDatabase(Settings()), messages).scores, labels)
    if name == GRAMS:
        return ranking_error(grams.online((item.message, item.spam) for item in messages), labels)
    cache = bench.cache or bench.folder("scores")
    saved = cache / f"{name}-{folder.name}-{seed}-{len(labels)}.json"
    if not saved.exists():
        peer = new_peer(name, bench.folder("peer"))
        scores = peer.online((Path(item.source), item.spam) for item in messages)
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(scores))
    return ranking_error(json.loads(saved.read_text()), labels)
