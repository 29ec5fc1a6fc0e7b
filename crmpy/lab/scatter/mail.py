"""The default classifier with each code for its numeric features, and with none."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from statistics import fmean

import numpy as np

from crmpy.engines.batch import Features
from crmpy.engines.measure import measure_message
from crmpy.engines.numeric import BITS, CODE_WORDS, NAMES, POINTS, Quantities
from crmpy.hamming import BarCode, ThermometerCode, random_words
from crmpy.hamming.bits import Words, pack, random_orders
from crmpy.lab.corpus import Corpus, shuffled
from crmpy.lab.jobs import Track, run_jobs
from crmpy.lab.metrics import ranking_error
from crmpy.lab.page import COLOURS, Page
from crmpy.lab.trials import Sample, Trial, difference, in_words, order_name, run_trial, samples_of
from crmpy.settings import Recipe

CODES = ("none", "bins", "thermometer", "bar", "scatter")
ORDERS = (None, 1, 2, 3)
POINTS_PER_BIN = 4
# Before these come the words for "missing" and "none", which every code keeps.
SCALE_POINTS = POINTS - 2


def _scale_words(code: str, seed: int) -> Words:
    if code == "bins":
        return random_words(POINTS, BITS, seed).repeat(POINTS_PER_BIN, axis=0)[:SCALE_POINTS]
    words = (ThermometerCode if code == "thermometer" else BarCode)(0, 1, BITS).words
    # Banks take neighbouring bits, which would leave all of a region's changes to one bank.
    return words[:SCALE_POINTS, random_orders(1, BITS, seed)[0]]


@contextmanager
def numbers_coded_as(code: str) -> Iterator[None]:
    """Make every model in this process use one of CODES, through the same scales and banks."""
    table = np.asarray(CODE_WORDS).reshape(len(NAMES), POINTS, -1)
    scatter = table.copy()
    try:
        if code not in ("none", "scatter"):
            for measurement, scale in enumerate(table):
                scale[-SCALE_POINTS:] = pack(_scale_words(code, measurement))
        yield
    finally:
        table[:] = scatter


def _trial(code: str, samples: list[Sample], seed: int | None) -> Trial:
    with numbers_coded_as(code):
        return run_trial(Recipe(numeric=code != "none"), samples, seed)


def _error_alone(code: str, samples: list[Sample], seed: int | None) -> float:
    """The (1-ROCA)% of online naive Bayes that sees nothing but the numeric features."""
    measurements, batch = Quantities(), Features()
    counts: tuple[Counter[int], Counter[int]] = Counter(), Counter()
    (in_ham, in_spam), totals = counts, [1, 1]
    scores, labels = [], []
    with numbers_coded_as(code):
        for place in shuffled(len(samples), seed):
            message, spam, *_ = samples[place]
            measure_message(message, measurements)
            batch.count = 0
            measurements.append_to(batch, 0)
            keys = list(batch.h1[: batch.count])
            # One made-up message, shared between the classes by their sizes, makes no evidence.
            ham_share, spam_share = (total / sum(totals) for total in totals)
            ratios = ((in_ham[k] / ham_share + 1) / (in_spam[k] / spam_share + 1) for k in keys)
            scores.append(sum(map(math.log, ratios)))
            labels.append(spam)
            counts[spam].update(keys)
            totals[spam] += 1
    return ranking_error(scores, labels)


def _alone(page: Page, samples: list[Sample], track: Track) -> dict[str, list[float]]:
    codes = CODES[1:]
    jobs = {(c, seed): partial(_error_alone, c, samples, seed) for c in codes for seed in ORDERS}
    done = run_jobs(jobs, "Codes alone", track)
    errors = {code: [done[code, seed] for seed in ORDERS] for code in codes}
    page.heading("The measurements alone", 3)
    page.paragraph(
        "Words drown most differences between the codes. This is the (1-ROCA)% of naive Bayes on"
        " the numeric features and nothing else; guessing gives 50."
    )
    page.table(
        ("Code", *map(order_name, ORDERS), "Mean"),
        [(code, *row, fmean(row)) for code, row in errors.items()],
    )
    return errors


def section(page: Page, corpus: Corpus, track: Track) -> dict[str, object]:
    samples = samples_of(corpus)
    jobs = {(code, seed): partial(_trial, code, samples, seed) for code in CODES for seed in ORDERS}
    done = run_jobs(jobs, "Codes on mail", track)
    trials = {code: [done[code, seed] for seed in ORDERS] for code in CODES}
    errors = {code: [trial.error for trial in trials[code]] for code in CODES}
    changes = {code: difference(trials[code], trials["none"]) for code in CODES[1:]}
    page.finding(
        f"Scatter-coded numeric features make {in_words(changes['scatter'])} on {corpus.name}",
        f"The mean (1-ROCA)% is {fmean(errors['scatter']):.4f} with them and"
        f" {fmean(errors['none']):.4f} without: a change of {changes['scatter']:+.4f}.",
    )
    page.heading("On mail")
    page.paragraph(
        f"(1-ROCA)% of fused, online, on the {len(corpus):,} messages of {corpus.name}; lower is"
        f" better. It measures {', '.join(NAMES)}. Every code has the same scales and gives the"
        f" same number of features. A plain bin is {POINTS_PER_BIN} steps wide, which for counts"
        " is a doubling. Intervals are 95%, by paired bootstrap."
    )
    page.table(
        ("Code", *map(order_name, ORDERS), "Mean", "Change from none"),
        [
            (code, *row, fmean(row), f"{changes[code]:+.4f}" if code in changes else None)
            for code, row in errors.items()
        ],
    )
    with page.plot("The change from no numeric features. Left of 0 is a gain.", 2.2) as figure:
        axes = figure.subplots()
        values, lows, highs = np.array(list(changes.values())).T
        rows = range(len(changes))
        axes.plot([lows, highs], [rows, rows], color=COLOURS[0])
        axes.plot(values, rows, "o", color=COLOURS[0])
        axes.set_yticks(rows, list(changes))
        axes.axvline(0, color="grey")
        axes.set(xlabel="Change in (1-ROCA)%", ymargin=0.2)
    return {
        "corpus": corpus.name,
        "orders": ORDERS,
        "errors": errors,
        "changes": changes,
        "alone": _alone(page, samples, track),
    }
