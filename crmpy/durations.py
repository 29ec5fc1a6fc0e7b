"""Lengths of time as users type them, and times as reports give them."""

import re
from datetime import UTC, datetime

DAY = 86_400
_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": DAY, "week": 7 * DAY}


def seconds_in(text: str) -> float | None:
    """The seconds in 90m, 12h, 3d or 2 weeks. None if it is no such thing."""
    if found := re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) *([a-z]{1,8})", text.strip().lower()):
        word = found[2].removesuffix("s") if len(found[2]) > 2 else found[2]  # ms is not minutes.
        for unit, seconds in _SECONDS_IN.items():
            if unit.startswith(word):
                return float(found[1]) * seconds
    return None


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
