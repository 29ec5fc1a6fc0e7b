"""Keeping a long-running job going through trouble that may pass."""

import time
from collections.abc import Callable
from typing import NoReturn

from crmpy.errors import describe

_FIRST_PAUSE = 0.25


def repeat(
    step: Callable[[], object],
    passing: tuple[type[Exception], ...],
    warn: Callable[[str], None],
    longest_pause: float,
) -> NoReturn:
    """Call `step` for ever, pausing for longer and longer while it raises a `passing` error."""
    pause, complaint = 0.0, ""
    while True:
        try:
            step()
        except passing as error:
            if describe(error) != complaint:
                complaint = describe(error)
                warn(f"{complaint}; trying again until it works")
            pause = min(max(2 * pause, _FIRST_PAUSE), longest_pause)
            time.sleep(pause)
        else:
            if complaint:
                warn("working again")
            pause, complaint = 0.0, ""
