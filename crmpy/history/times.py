"""Times as users type them."""

import re
import time
from datetime import datetime

from crmpy.errors import InputError

DAY = 86_400
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": DAY, "week": 7 * DAY}


def parse_time(text: str) -> float:
    """The time that a user means by 90m, 2 days, today, yesterday or an ISO date and time."""
    words = text.strip().lower()
    if words in ("today", "yesterday"):
        day = datetime.now().toordinal() - (words == "yesterday")
        return datetime.fromordinal(day).timestamp()
    if found := re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) *+([a-z]{1,7}?)s?(?: ago)?", words):
        for unit, seconds in _UNITS.items():
            if unit.startswith(found[2]):
                return time.time() - float(found[1]) * seconds
    try:
        return datetime.fromisoformat(words.upper()).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"{text!r} is not a time, like 90m, 12h, 7d, yesterday or 2026-04-01"
        ) from None
