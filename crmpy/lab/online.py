"""The TREC spam track's online method: start empty, score each message, then learn its label."""

import logging
from collections.abc import Callable, Container, Iterable
from typing import NamedTuple

import numpy as np

from crmpy.database.memory import MemoryDatabase
from crmpy.errors import printable
from crmpy.guard.isolation import Watch
from crmpy.guard.restarting import run_restarting
from crmpy.lab.corpus import Labelled
from crmpy.lab.metrics import Flags, Reals
from crmpy.settings import Settings
from crmpy.verdict import Verdict, unscored


class Run(NamedTuple):
    """For each message in turn: its pR, its true label, and its verdict's label."""

    scores: Reals
    spam: Flags
    verdicts: np.ndarray[tuple[int], np.dtype[np.str_]]

    @classmethod
    def of(cls, judged: Iterable[tuple[Verdict, bool]]) -> "Run":
        pairs = list(judged)
        return cls(
            np.array([verdict.pr for verdict, _ in pairs], float),
            np.array([spam for _, spam in pairs], bool),
            np.array([verdict.label for verdict, _ in pairs], str),
        )


def run_online(database: MemoryDatabase, messages: Iterable[Labelled]) -> Run:
    return Run.of((_judge_and_learn(database, mail), mail.spam) for mail in messages)


def run_guarded(settings: Settings, read: Callable[[], Iterable[Labelled]]) -> Run:
    """`run_online` on a new database. A message that breaks it is named, and counts as unsure."""
    reasons: dict[int, str] = {}

    def attempt(watch: Watch, failed: Container[int]) -> tuple[Run, list[tuple[str, str]]]:
        database, judged, skipped = MemoryDatabase(settings), [], []
        for number, mail in enumerate(read()):
            if number in failed:
                judged.append((unscored(), mail.spam))
                skipped.append((mail.source, f"the classifier failed: {reasons[number]}"))
                continue
            watch.start(number, len(mail.message))
            judged.append((_judge_and_learn(database, mail), mail.spam))
            watch.stop()
        return Run.of(judged), skipped

    run, skipped = run_restarting(attempt, reasons.__setitem__)
    for source, why in skipped:
        warn_skipped(source, why)
    return run


def warn_skipped(source: str, why: str) -> None:
    logging.getLogger("crmpy").warning("%s", printable(f"not learned: {source}: {why}"))


def _judge_and_learn(database: MemoryDatabase, mail: Labelled) -> Verdict:
    verdict = database.classify(mail.message)
    database.train(mail.message, mail.spam)
    return verdict
