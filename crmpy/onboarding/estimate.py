"""How well the filter will do, from a replay of the newest mail on a model that has not seen it."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

import numpy as np

from crmpy.onboarding.spool import Flags, Indexes
from crmpy.onboarding.teaching import SpoolTeacher
from crmpy.onboarding.trial import TrialFilter, has_verdict
from crmpy.settings import Settings
from crmpy.verdict import SPAM, UNSURE

# Of each class. With fewer, the ranges would say nothing.
FEWEST = 40
_HELD_OUT_SHARE = 0.3
# Of each class: past these, time grows but the estimate hardly changes.
_MOST_HELD_OUT, _MOST_LEARNED = 1500, 5000
# The held-out mail is judged and then learned in this many periods, so that the last of it meets
# nearly the final model, and so that we see how much the rates move from one period to the next.
_PERIODS = 5
# Mail comes in threads and campaigns, so a message is worth at most this much of an independent
# trial. `scripts/bench setup_accuracy` checks that the ranges hold nine times in ten.
_TRIALS_PER_MESSAGE = 1 / 3
_STANDARD_ERRORS = 2.0


class Rate(NamedTuple):
    likely: float
    low: float
    high: float


class AccuracyEstimate(NamedTuple):
    held_out_spam: int
    held_out_good: int
    spam_caught: Rate
    spam_unsure: Rate
    good_lost: Rate
    good_unsure: Rate


class Replay:
    """After `run`, `estimate` is there unless there was too little mail."""

    def __init__(
        self, settings: Settings, teacher: SpoolTeacher, usable: Flags, suspects: Flags
    ) -> None:
        self._settings, self._teacher = settings, teacher
        self._usable, self._suspects = usable, suspects
        self.estimate: AccuracyEstimate | None = None

    def run(self) -> Iterator[None]:
        """It yields for each message handled, for a progress bar."""
        mail, trusted = self._teacher.mail, ~self._suspects
        classes = [np.flatnonzero(self._usable & members) for members in (mail.spam, ~mail.spam)]
        if min(trusted[indexes].sum() for indexes in classes) < FEWEST:
            return
        older = np.zeros_like(trusted)
        periods = []
        for indexes in classes:
            held_out = min(round(_HELD_OUT_SHARE * len(indexes)), _MOST_HELD_OUT)
            older[indexes[:-held_out][-_MOST_LEARNED:]] = True
            periods.append(np.array_split(indexes[-held_out:], _PERIODS))
        spam, ham = periods
        scores = np.zeros(len(trusted))
        trial = TrialFilter(self._settings, self._teacher)
        for number, both in enumerate(map(np.concatenate, zip(spam, ham, strict=True))):
            # The user's answer to a message must not vouch for that message.
            trial.add_contacts(until=mail.dates[ham[number][0]])
            yield from trial.learn(older & trusted)
            yield from trial.score(both, scores)
            older = np.isin(np.arange(len(trusted)), both)
        caught, unsure = (has_verdict(scores, it, trial.thresholds) for it in (SPAM, UNSURE))
        rates = (self._rate(hits, it) for it in (spam, ham) for hits in (caught, unsure))
        self.estimate = AccuracyEstimate(sum(map(len, spam)), sum(map(len, ham)), *rates)

    def _rate(self, hits: Flags, periods: list[Indexes]) -> Rate:
        """A suspect may be misfiled, or may be the filter's own mistake: the range covers both."""
        periods = [it[~self._teacher.failed[it]] for it in periods]
        trusted = _rate_of([hits[it[~self._suspects[it]]] for it in periods])
        everything = _rate_of([hits[it] for it in periods])
        low, high = min(trusted.low, everything.low), max(trusted.high, everything.high)
        return Rate(trusted.likely, low, high)


def _rate_of(periods: list[Flags]) -> Rate:
    """Wilson's interval, on as many trials as the spread between the periods leaves us."""
    periods = [period for period in periods if len(period)]
    if not (count := sum(map(len, periods))):
        return Rate(0.0, 0.0, 1.0)
    share = float(sum(period.sum() for period in periods) / count)
    trials = count * _TRIALS_PER_MESSAGE
    if len(periods) > 1 and (spread := np.var([period.mean() for period in periods], ddof=1)):
        trials = min(trials, share * (1 - share) * len(periods) / float(spread))
    # The continuity correction, without which one stray campaign would rule out a rate of zero.
    below, above = share - 0.5 / trials, share + 0.5 / trials
    low = _wilson_bound(below, trials, -1) if below > 0 else 0.0
    high = _wilson_bound(above, trials, 1) if above < 1 else 1.0
    return Rate(share, low, high)


def _wilson_bound(share: float, trials: float, side: int) -> float:
    pull = _STANDARD_ERRORS**2 / trials
    return (share + pull / 2 + side * sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)
