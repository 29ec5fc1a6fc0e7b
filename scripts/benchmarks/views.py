"""What each family of features adds to the default classifier."""

from functools import partial
from itertools import islice
from pathlib import Path
from statistics import geometric_mean

from benchmarks.accuracy import ROWS
from benchmarks.harness import Bench, print_table
from crmpy.cli.progress import track
from crmpy.database.memory import MemoryDatabase
from crmpy.engines.fused import view_table as views
from crmpy.engines.fused.model import FusedModel
from crmpy.lab.corpus import read_corpus
from crmpy.lab.jobs import run_jobs
from crmpy.lab.metrics import ranking_error
from crmpy.lab.online import run_online
from crmpy.settings import Settings

SLOW = True

FAMILIES = {
    "Nothing": (),
    "Words": (views.WORDS,),
    "Word pairs": (views.PAIRS,),
    "Runs of four bytes": (views.GRAMS,),
    "Subject": (views.SUBJECT,),
    "Header and sender": (views.HEADER, views.HEADER_GRAMS, views.SENDER),
    "Links, markup and structure": (views.LINKS, views.MARKUP, views.STRUCTURE),
    "The sender's story": (views.RELATIONS,),
    "Hidden and attached text": (views.UNSEEN, views.ATTACHED),
    "Measurements": (views.NUMERIC,),
}


def run(bench: Bench) -> None:
    rows = ROWS[:1] if bench.quick else ROWS
    jobs = {
        (family, name, seed): partial(_error, bench, left_out, bench.corpus(name), seed)
        for family, left_out in FAMILIES.items()
        for name, seed in rows
    }
    errors = run_jobs(jobs, "Feature families", track)
    corpora = [rows[:4], rows[4:] or rows, rows]

    def growth(family: str, among: tuple[tuple[str, int | None], ...]) -> str:
        ratios = [errors[(family, *row)] / errors[("Nothing", *row)] for row in among]
        return f"{geometric_mean(ratios) - 1:+.0%}"

    print_table(
        "Ranking errors without each family of features",
        ["Left out", "spamassassin", "enron", "All rows"],
        [(name, *(growth(name, among) for among in corpora)) for name in list(FAMILIES)[1:]],
        "The change in (1-ROCA)%, as a geometric mean over the rows of the accuracy table.",
    )


def _error(bench: Bench, left_out: tuple[int, ...], folder: Path, seed: int | None) -> float:
    corpus = read_corpus(folder)
    database = MemoryDatabase(Settings())
    assert isinstance(database.model, FusedModel)
    for view in left_out:
        database.model.extractor.rooms[view] = 0
    result = run_online(database, islice(corpus.in_order(seed), bench.scaled(len(corpus))))
    return ranking_error(result.scores, result.spam) or 1e-6
