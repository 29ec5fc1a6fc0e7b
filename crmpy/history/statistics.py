"""Counts over the history: for `status`, and for the overview's plots."""

import math
import sqlite3
import time
from dataclasses import dataclass
from typing import Any

from crmpy.durations import DAY
from crmpy.errors import CrmpyError, describe
from crmpy.history.housekeeping import open_history
from crmpy.history.outcomes import UNJUDGED
from crmpy.history.query import Query, to_sql
from crmpy.history.recording import days_kept
from crmpy.verdict import GOOD, SPAM, UNSURE

RECENT_DAYS = 7


@dataclass
class Counts:
    """A correction is training that differs from the verdict, so unsure mail's counts too."""

    good: int = 0
    unsure: int = 0
    spam: int = 0
    unjudged: int = 0
    good_called_spam: int = 0
    spam_called_good: int = 0
    unsure_settled: int = 0

    def add(self, verdict: str, trained: str, count: int) -> None:
        vars(self)[verdict] += count
        if trained not in ("", verdict) and verdict != UNJUDGED:
            vars(self)[_CORRECTIONS[verdict]] += count

    @property
    def messages(self) -> int:
        return self.good + self.unsure + self.spam + self.unjudged

    @property
    def corrections(self) -> int:
        return self.good_called_spam + self.spam_called_good + self.unsure_settled


_CORRECTIONS = {SPAM: "good_called_spam", GOOD: "spam_called_good", UNSURE: "unsure_settled"}


def counts(
    sql: sqlite3.Connection, since: float, until: float = math.inf, user: str = ""
) -> Counts:
    """Each figure is the number of rows that the same query would list."""
    source, trained, values = to_sql(Query(user=user, since=since, until=until))
    found = Counts()
    for row in sql.execute(f"SELECT verdict, {trained}, count(*) {source} GROUP BY 1, 2", values):
        found.add(*row)
    return found


def scores(sql: sqlite3.Connection, since: float) -> list[tuple[int, str, int]]:
    """(The pR rounded down, verdict, count), of the mail that was judged."""
    query = f"""SELECT whole_pr, verdict, count(*) FROM messages INDEXED BY by_score
        WHERE time >= ? AND verdict != '{UNJUDGED}' GROUP BY whole_pr, verdict"""
    return sql.execute(query, [since]).fetchall()


def summary(directory: str, user: str | None = None) -> dict[str, Any] | None:
    """The last days as plain data, or None if no history is kept. It reports its own failure."""
    days = min(days_kept(directory), RECENT_DAYS)
    recent, problem = Counts(), None
    try:
        with open_history(directory) as sql:
            recent = counts(sql, time.time() - days * DAY, user=user or "")
    except (CrmpyError, OSError) as error:
        problem = describe(error)
    if not days:
        return None
    return {
        "days": days,
        "messages": recent.messages,
        **vars(recent),
        "corrections": recent.corrections,
        "correction_rate": round(recent.corrections / (recent.messages or 1), 4),
        "problem": problem,
    }


def summary_line(recent: dict[str, Any]) -> str:
    """What `summary` gave, for a person."""
    period = "the last day" if recent["days"] == 1 else f"the last {recent['days']} days"
    if recent["problem"] or not recent["messages"]:
        return recent["problem"] or f"no mail in {period}"
    rest = f", {recent['unjudged']:,} not judged" if recent["unjudged"] else ""
    return (
        "{messages:,} in {period} ({good:,} good, {unsure:,} unsure, {spam:,} spam{rest}); "
        "{corrections:,} corrected ({correction_rate:.1%})"
    ).format(period=period, rest=rest, **recent)
