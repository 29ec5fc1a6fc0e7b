"""Whether pR means what it says, and which thresholds lose a chosen share of the good mail."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crmpy.lab.online import Run
from crmpy.lab.page import Page
from crmpy.verdict import WARM_UP

_EDGES = (-math.inf, -4, -3, -2, -1.3, -0.7, 0, 0.5, 1, 2, 3, 4, math.inf)


class Band(NamedTuple):
    """Messages whose pR is above `low` and at most `high`.

    `observed` is the log10 odds of ham among them, with half a message added to each class.
    """

    low: float
    high: float
    mean_pr: float
    ham: int
    spam: int
    observed: float


class Thresholds(NamedTuple):
    """Settings that lose at most `ham_lost_percent`, and the percentages that they gave."""

    ham_lost_percent: float
    spam_threshold: float
    good_threshold: float
    ham_lost: float
    spam_caught: float


def past_warm_up(run: Run) -> Run:
    """Without the first messages, which are unsure whatever the thresholds, unless that is all."""
    earlier_spam = np.append(0, np.cumsum(run.spam)[:-1])
    ready = np.minimum(earlier_spam, np.arange(len(run.spam)) - earlier_spam) >= WARM_UP
    if len(set(run.spam[ready])) < 2:
        return run
    return Run(run.scores[ready], run.spam[ready], run.verdicts[ready])


def bands(run: Run) -> list[Band]:
    found = []
    for low, high in pairwise(_EDGES):
        inside = (low < run.scores) & (run.scores <= high)
        if count := int(inside.sum()):
            spam = int(run.spam[inside].sum())
            odds = math.log10((count - spam + 0.5) / (spam + 0.5))
            found.append(Band(low, high, run.scores[inside].mean(), count - spam, spam, odds))
    return found


def thresholds_for(run: Run, percent: float, good_threshold: float) -> Thresholds:
    """The highest spam threshold that loses no more ham than that. Verdicts go by two decimals."""
    shown = np.round(run.scores, 2)
    ham = np.sort(shown[~run.spam])
    first_saved = ham[min(int(len(ham) * percent / 100), len(ham) - 1)]
    cut = round(float(first_saved) - 0.01, 2)
    lost, caught = (100 * float((shown[side] <= cut).mean()) for side in (~run.spam, run.spam))
    return Thresholds(percent, cut, max(good_threshold, round(cut + 0.01, 2)), lost, caught)


def thresholds_table(
    choices: Sequence[Thresholds],
) -> tuple[Sequence[str], list[Sequence[object]]]:
    header = ("Ham lost, at most", "spam_threshold", "good_threshold", "Ham lost", "Spam caught")
    return header, [
        (f"{most:g}%", f"{spam:.2f}", f"{good:.2f}", f"{lost:.2f}%", f"{caught:.2f}%")
        for most, spam, good, lost, caught in choices
    ]


def plot(page: Page, found: Sequence[Band]) -> None:
    page.heading("Calibration")
    caption = (
        "On the line, pR is the true log odds of good mail. A triangle is a band with only one "
        "class in it, whose true odds may lie any way further in that direction."
    )
    with page.plot(caption, name="calibration") as figure:
        axes = figure.subplots()
        axes.axline((0, 0), slope=1, color="grey", linestyle=":")
        for band in found:
            marker = "v" if not band.ham else "^" if not band.spam else "o"
            axes.plot(band.mean_pr, band.observed, marker, color="C0")
        axes.set(xlabel="mean pR of a band", ylabel="log10 of ham over spam in it")
    rows = [(f"{b.low:g} to {b.high:g}", b.mean_pr, b.ham, b.spam, b.observed) for b in found]
    page.table(("pR", "Mean", "Ham", "Spam", "Observed log odds"), rows)
