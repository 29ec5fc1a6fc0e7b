"""Counts over the history: for `status`, and for the overview's plots."""

import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from crmpy.errors import CrmpyError, describe
from crmpy.history.housekeeping import DAY, open_history
from crmpy.history.recording import days_kept
from crmpy.verdict import GOOD, SPAM, UNSURE

RECENT_DAYS = 7
HOUR = 3600


@dataclass
class Counts:
    """A correction is training that differs from the verdict, so unsure mail's counts too."""

    good: int = 0
    unsure: int = 0
    spam: int = 0
    good_called_spam: int = 0
    spam_called_good: int = 0
    unsure_settled: int = 0

    def add(self, verdict: str, trained: str, count: int) -> None:
        vars(self)[verdict] += count
        if trained and trained != verdict:
            vars(self)[_CORRECTIONS[verdict]] += count

    @property
    def messages(self) -> int:
        return self.good + self.unsure + self.spam

    @property
    def corrections(self) -> int:
        return self.good_called_spam + self.spam_called_good + self.unsure_settled


_CORRECTIONS = {SPAM: "good_called_spam", GOOD: "spam_called_good", UNSURE: "unsure_settled"}


def hourly(sql: sqlite3.Connection, since: float) -> Iterable[tuple[int, str, str, int]]:
    """(The hour's start, verdict, later training, count), from the hour that holds `since`."""
    query = f"""SELECT hour * {HOUR}, verdict, trained, sum(count) FROM tallies
        WHERE hour >= ? GROUP BY hour, verdict, trained"""
    return sql.execute(query, [since // HOUR]).fetchall()


def scores(sql: sqlite3.Connection, since: float) -> list[tuple[int, str, int]]:
    """(The pR rounded down, verdict, count)."""
    query = "SELECT pr, verdict, sum(count) FROM scores WHERE hour >= ? GROUP BY pr, verdict"
    return sql.execute(query, [since // HOUR]).fetchall()


def summary(directory: str, user: str | None = None) -> dict[str, Any] | None:
    """The last days as plain data, or None if no history is kept. It reports its own failure."""
    days = min(days_kept(directory), RECENT_DAYS)
    since, counts, problem = time.time() - days * DAY, Counts(), None
    theirs = """SELECT 0, verdict, trained, count(*) FROM owners CROSS JOIN messages USING (id)
        WHERE owners.user = ? AND time >= ? GROUP BY verdict, trained"""
    try:
        with open_history(directory) as sql:
            rows = sql.execute(theirs, [user, since]) if user else hourly(sql, since)
            for _, verdict, trained, count in rows:
                counts.add(verdict, trained, count)
    except (CrmpyError, OSError) as error:
        problem = describe(error)
    if not days:
        return None
    return {
        "days": days,
        "messages": counts.messages,
        **vars(counts),
        "corrections": counts.corrections,
        "correction_rate": round(counts.corrections / (counts.messages or 1), 4),
        "problem": problem,
    }


def summary_line(recent: dict[str, Any]) -> str:
    """What `summary` gave, for a person."""
    period = "the last day" if recent["days"] == 1 else f"the last {recent['days']} days"
    if recent["problem"] or not recent["messages"]:
        return recent["problem"] or f"no mail in {period}"
    return (
        "{messages:,} in {period} ({good:,} good, {unsure:,} unsure, {spam:,} spam); "
        "{corrections:,} corrected ({correction_rate:.1%})"
    ).format(period=period, **recent)
