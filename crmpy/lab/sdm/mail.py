"""The sdm store against css on mail, at equal bytes."""

from functools import partial
from statistics import fmean
from typing import NamedTuple

from crmpy.engines.classic.stores import sdm
from crmpy.engines.fused.stores import sdm_tally
from crmpy.lab.corpus import Corpus
from crmpy.lab.jobs import Track, run_jobs
from crmpy.lab.metrics import Estimate
from crmpy.lab.page import Page
from crmpy.lab.trials import Sample, Trial, difference, in_words, order_name, run_trial, samples_of
from crmpy.settings import Recipe

STORES = ("css", "sdm")
SIZES = tuple(65536 << 2 * power for power in range(6))
# CRM114's classifiers have a file for each class.
BUCKET_BYTES = {"fused": sdm_tally.BUCKET_BYTES, "osb": 2 * sdm.BUCKET_BYTES}
ORDERS = (None, 1, 2)


class StoreFigures(NamedTuple):
    """Means over ORDERS. Times are CPU µs a message."""

    error: float
    scoring_time: float
    learning_time: float
    fullness: float


class StoresAtSize(NamedTuple):
    size: int
    css: StoreFigures
    sdm: StoreFigures
    change: Estimate


def _size_name(size: int) -> str:
    return f"{size >> 20} MB" if size >> 20 else f"{size >> 10} KB"


def _compare(size: int, trials: dict[str, list[Trial]]) -> StoresAtSize:
    css, sdm = (
        StoreFigures(
            *(fmean(getattr(run, name) for run in trials[store]) for name in StoreFigures._fields)
        )
        for store in STORES
    )
    return StoresAtSize(size, css, sdm, difference(trials["sdm"], trials["css"]))


def _measure(classifier: str, samples: list[Sample], track: Track) -> list[StoresAtSize]:
    jobs = {}
    for size in SIZES:
        for seed in ORDERS:
            for store in STORES:
                recipe = Recipe(classifier, store=store, buckets=size // BUCKET_BYTES[classifier])
                jobs[size, store, seed] = partial(run_trial, recipe, samples, seed)
    done = run_jobs(jobs, f"{classifier} on mail", track)
    return [
        _compare(size, {store: [done[size, store, seed] for seed in ORDERS] for store in STORES})
        for size in SIZES
    ]


def _conclude(page: Page, classifier: str, rows: list[StoresAtSize]) -> None:
    wins = ", ".join(_size_name(row.size) for row in rows if row.change.high < 0)
    roomy = rows[-2]
    page.finding(
        f"For {classifier}, sdm ranks mail clearly better than css at {wins or 'no size tried'}",
        f"At {_size_name(roomy.size)} its (1-ROCA)% is {roomy.sdm.error:.4f} against"
        f" {roomy.css.error:.4f}, which is {in_words(roomy.change)}. It scores"
        f" {roomy.css.scoring_time / roomy.sdm.scoring_time:.2f} and learns"
        f" {roomy.css.learning_time / roomy.sdm.learning_time:.2f} times as fast.",
    )


def _show(page: Page, classifier: str, rows: list[StoresAtSize]) -> None:
    page.heading(classifier, 3)
    page.table(
        ("Size", "css", "sdm", "Change", "css in use", "sdm in use"),
        [
            (
                *(_size_name(row.size), row.css.error, row.sdm.error, f"{row.change:+.3f}"),
                *(f"{row.css.fullness:.0%}", f"{row.sdm.fullness:.0%}"),
            )
            for row in rows
        ],
    )
    columns = {"error": "(1-ROCA)%", "scoring_time": "µs to score", "learning_time": "µs to learn"}
    sizes = [_size_name(row.size).replace(" ", "\n") for row in rows]
    with page.plot(f"{classifier}, by the size of the store. Lower is better.", 3) as figure:
        for axes, (column, title) in zip(figure.subplots(1, 3), columns.items(), strict=True):
            for store in STORES:
                values = [getattr(getattr(row, store), column) for row in rows]
                axes.plot(sizes, values, ".-", label=store)
            axes.set(title=title, ylim=(0, None))
        axes.legend()


def section(page: Page, corpus: Corpus, track: Track) -> dict[str, object]:
    page.heading("The sdm store against css")
    page.paragraph(
        f"(1-ROCA)% online on the {len(corpus):,} messages of {corpus.name}, as the mean of"
        f" {', '.join(map(order_name, ORDERS))}. A size is the bytes in all of a model's stores;"
        " fused's rehearsal memory comes on top, and is the same on both sides. Intervals are 95%,"
        " by paired bootstrap. Times are CPU time for a whole message."
    )
    results: dict[str, object] = {"corpus": corpus.name, "orders": ORDERS}
    samples = samples_of(corpus)
    for classifier in BUCKET_BYTES:
        results[classifier] = rows = _measure(classifier, samples, track)
        _conclude(page, classifier, rows)
        _show(page, classifier, rows)
    return results
