"""The overview's figures and plots. Each figure is the length of a list in the history."""

import math
import sqlite3
import time
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from crmpy.durations import DAY
from crmpy.history import search, statistics
from crmpy.history.outcomes import UNJUDGED
from crmpy.history.statistics import Counts
from crmpy.history.store import WIDEST_PR
from crmpy.verdict import GOOD, SPAM, UNSURE
from crmpy.web.plots import Plot, round_up, stacked

HOUR = 3600
BINS_EACH_SIDE = 20
# The plot of scores spans this share of them, so that a few rules' ±999 do not flatten it.
SCORES_SPANNED = 0.95


@dataclass
class Figures:
    # The period's start, as the history's search takes it.
    since: str
    total: Counts
    today: Counts
    # None unless the history covers over a day of the period.
    daily: int | None
    latest: float | None
    volume: Plot
    corrections: Plot
    scores: Plot


def figures(sql: sqlite3.Connection, days: int) -> Figures:
    """Of today and the days before it, in the server's time zone."""
    first_day = date.today() - timedelta(days - 1)
    starts = _bar_starts(first_day, days)
    labels = [
        time.strftime("%H:%M" if days == 1 else "%-d %b", time.localtime(it)) for it in starts
    ]
    ends = [*starts[1:], math.inf]
    bars = [statistics.counts(sql, start, end) for start, end in zip(starts, ends, strict=True)]
    total = Counts(**{name: sum(vars(bar)[name] for bar in bars) for name in vars(Counts())})
    earliest, latest = search.time_span(sql) or (time.time(), None)
    days_covered = (time.time() - max(earliest, starts[0])) / DAY

    def over_time(**fields: str) -> Plot:
        counts = [{name: vars(bar)[field] for name, field in fields.items()} for bar in bars]
        ticks = [labels[0], labels[len(labels) // 2], labels[-1]]
        return stacked(list(zip(labels, counts, strict=True)), ticks)

    return Figures(
        since="today" if days == 1 else first_day.isoformat(),
        total=total,
        today=total if days == 1 else bars[-1],
        daily=round(total.messages / days_covered) if days > 1 and days_covered >= 1 else None,
        latest=latest,
        volume=over_time(good=GOOD, unsure=UNSURE, spam=SPAM, unjudged=UNJUDGED),
        corrections=over_time(
            good="good_called_spam", spam="spam_called_good", unsure="unsure_settled"
        ),
        scores=_histogram(statistics.scores(sql, starts[0])),
    )


def _bar_starts(first_day: date, days: int) -> list[float]:
    """Each midnight, or for one day each of its hours, of which it may have 23 or 25."""
    midnights = [
        datetime.fromordinal(first_day.toordinal() + n).timestamp() for n in range(days + 1)
    ]
    return [*range(int(midnights[0]), int(midnights[1]), HOUR)] if days == 1 else midnights[:-1]


def _histogram(scores: list[tuple[int, str, int]]) -> Plot:
    scored = sorted((abs(pr), count) for pr, _, count in scores if abs(pr) < WIDEST_PR)
    left, reach = SCORES_SPANNED * sum(count for _, count in scored), 0
    for distance, count in scored:
        reach, left = distance if left > 0 else reach, left - count
    width = round_up(reach / BINS_EACH_SIDE)
    side = max(BINS_EACH_SIDE // 2, min(BINS_EACH_SIDE, reach // width + 2))
    bins: Counter[tuple[int, str]] = Counter()
    for pr, verdict, count in scores:
        bins[min(max(pr // width, -side), side - 1), verdict] += count
    columns = [
        (f"pR {n * width} to {(n + 1) * width}", {it: bins[n, it] for it in (GOOD, UNSURE, SPAM)})
        for n in range(-side, side)
    ]
    return stacked(
        columns, [f"\N{MINUS SIGN}{side * width} or less", "0", f"+{side * width} or more"]
    )
