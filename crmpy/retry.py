"""Keeping a long-running job going through trouble that may pass."""

import time
from collections.abc import Callable
from typing import NoReturn

from crmpy.errors import UnavailableError, describe

_FIRST_PAUSE = 0.25
# Providers lock an account that logs in many times a minute.
_FIRST_PAUSE_IF_THROTTLED = 4.0


class Throttled(UnavailableError):
    """Trouble that may pass, but that a prompt retry would make worse."""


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
            least = _FIRST_PAUSE_IF_THROTTLED if isinstance(error, Throttled) else _FIRST_PAUSE
            pause = min(max(2 * pause, least), longest_pause)
            time.sleep(pause)
        else:
            if complaint:
                warn("working again")
            pause, complaint = 0.0, ""
