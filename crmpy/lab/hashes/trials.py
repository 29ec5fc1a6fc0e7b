"""Online runs of one recipe in several orders, and how two such sets compare."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crmpy.database.memory import MemoryDatabase
from crmpy.lab.corpus import Labelled, shuffled
from crmpy.lab.metrics import Estimate, paired_difference, ranking_error
from crmpy.lab.online import Run, run_online

# Among dozens of 95% intervals, one or two miss zero by chance. So a difference counts only
# beyond this many standard errors, and this share of the reference.
STANDARD_ERRORS = 3
MATERIAL = 0.1
WORSE, SAME, BETTER = "worse", "within noise", "better"


class Trial(NamedTuple):
    """`run` lists the messages in the corpus's order, whichever order they were learned in."""

    run: Run
    seconds: float
    fullness: float


def run_trial(database: MemoryDatabase, messages: Sequence[Labelled], seed: int) -> Trial:
    order = shuffled(len(messages), seed)
    start = time.process_time()
    run = run_online(database, (messages[place] for place in order))
    seconds = time.process_time() - start
    back = np.argsort(order)
    return Trial(
        Run(run.scores[back], run.spam[back], run.verdicts[back]),
        seconds,
        database.model.fullness(),
    )


class Contrast(NamedTuple):
    """Against a reference: the change in (1-ROCA)%, and the verdicts changed in a mean run."""

    difference: Estimate
    changed_verdicts: float
    outcome: str


def mean_error(trials: Sequence[Trial]) -> float:
    return float(np.mean([ranking_error(trial.run.scores, trial.run.spam) for trial in trials]))


def contrast(trials: Sequence[Trial], reference: Sequence[Trial]) -> Contrast:
    scores, base = (np.array([t.run.scores for t in side]) for side in (trials, reference))
    difference = paired_difference(scores, base, trials[0].run.spam)
    changed = [
        np.count_nonzero(ours.run.verdicts != theirs.run.verdicts)
        for ours, theirs in zip(trials, reference, strict=True)
    ]
    standard_error = (difference.high - difference.low) / (2 * 1.96)
    noise = max(STANDARD_ERRORS * standard_error, MATERIAL * mean_error(reference))
    outcome = WORSE if difference.value > noise else BETTER if difference.value < -noise else SAME
    return Contrast(difference, float(np.mean(changed)), outcome)
