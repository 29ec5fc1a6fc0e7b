"""Whether one set of trials is worse or better than another, beyond noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crmpy.lab.metrics import Estimate
from crmpy.lab.trials import Trial, difference, mean_error

# Among dozens of 95% intervals, one or two miss zero by chance. So a difference counts only
# beyond this many standard errors, and this share of the reference.
STANDARD_ERRORS = 3
MATERIAL = 0.1
WORSE, SAME, BETTER = "worse", "within noise", "better"


class Contrast(NamedTuple):
    """Against a reference: the change in (1-ROCA)%, and the verdicts changed in a mean run."""

    difference: Estimate
    changed_verdicts: float
    outcome: str


def contrast(trials: Sequence[Trial], reference: Sequence[Trial]) -> Contrast:
    change = difference(trials, reference)
    changed = [
        np.count_nonzero(ours.run.verdicts != theirs.run.verdicts)
        for ours, theirs in zip(trials, reference, strict=True)
    ]
    standard_error = (change.high - change.low) / (2 * 1.96)
    noise = max(STANDARD_ERRORS * standard_error, MATERIAL * mean_error(reference))
    outcome = WORSE if change.value > noise else BETTER if change.value < -noise else SAME
    return Contrast(change, float(np.mean(changed)), outcome)


def contrast_cells(found: Contrast | None) -> tuple[object, ...]:
    if not found:
        return None, None, "reference"
    return f"{found.difference:+.4f}", found.changed_verdicts, found.outcome
