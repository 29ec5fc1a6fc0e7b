"""Times as users type them."""

import time
from datetime import datetime

from crmpy.durations import seconds_in
from crmpy.errors import InputError


def parse_time(text: str) -> float:
    """The time that a user means by 90m, 2 days, today, yesterday or an ISO date and time."""
    words = text.strip().lower()
    if words in ("today", "yesterday"):
        day = datetime.now().toordinal() - (words == "yesterday")
        return datetime.fromordinal(day).timestamp()
    if (seconds := seconds_in(words.removesuffix(" ago"))) is not None:
        return time.time() - seconds
    try:
        return datetime.fromisoformat(words.upper()).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"{text!r} is not a time, like 90m, 12h, 7d, yesterday or 2026-04-01"
        ) from None
