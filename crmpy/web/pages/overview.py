"""Whether it is working."""

import time
from bisect import bisect_right
from collections import Counter
from datetime import date, datetime

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.history import search, statistics
from crmpy.history.housekeeping import open_history
from crmpy.history.recording import days_kept
from crmpy.history.statistics import HOUR, Counts
from crmpy.history.store import WIDEST_PR
from crmpy.verdict import GOOD, SPAM, UNSURE
from crmpy.web.context import context_of
from crmpy.web.pages.sign_in import admit
from crmpy.web.plots import Plot, round_up, stacked
from crmpy.web.rendering import render

PERIODS = {"1": "24 hours", "7": "7 days", "30": "30 days"}
BINS_EACH_SIDE = 20
# The plot of scores spans this share of them, so that a few rules' ±999 do not flatten it.
SCORES_SPANNED = 0.95


def overview(request: Request) -> Response:
    context = context_of(request)
    if context.access.is_token(request.query_params.get("token", "")):
        return admit(request, "/")
    shared = context.shared
    status, kept = shared.status(history=False), days_kept(shared.directory)
    period = request.query_params.get("days", "")
    period = period if period in PERIODS else "30" if kept >= 30 else "7" if kept > 1 else "1"
    starts, labels = _columns(int(period))
    with open_history(shared.directory) as sql:
        hours, scores = statistics.hourly(sql, starts[0]), statistics.scores(sql, starts[0])
        unsure, latest = search.count_waiting(sql), search.find(sql, search.Query(), 1)
    total, columns = Counts(), [Counts() for _ in starts]
    for hour, verdict, trained, count in hours:
        total.add(verdict, trained, count)
        columns[max(0, bisect_right(starts, hour) - 1)].add(verdict, trained, count)

    def over_time(**names: str) -> Plot:
        counts = [{name: vars(it)[field] for name, field in names.items()} for it in columns]
        ticks = [labels[0], labels[len(labels) // 2], labels[-1]]
        return stacked(list(zip(labels, counts, strict=True)), ticks)

    return render(
        request,
        "overview",
        status=status,
        kept=kept,
        periods=PERIODS,
        period=period,
        total=total,
        latest=latest[0].time if latest else None,
        unsure=unsure,
        held=sum(not it.confirmed for it in context.held()),
        volume=over_time(good=GOOD, unsure=UNSURE, spam=SPAM),
        corrections=over_time(
            good="good_called_spam", spam="spam_called_good", unsure="unsure_settled"
        ),
        scores=_histogram(scores),
    )


def _columns(days: int) -> tuple[list[float], list[str]]:
    """When each bar begins, and its name."""
    if days == 1:
        starts = [(time.time() // HOUR - back) * HOUR for back in range(23, -1, -1)]
    else:
        today = date.today().toordinal()
        starts = [datetime.fromordinal(today - n).timestamp() for n in range(days - 1, -1, -1)]
    form = "%H:%M" if days == 1 else "%-d %b"
    return starts, [time.strftime(form, time.localtime(it)) for it in starts]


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


ROUTES = [Route("/", overview)]
