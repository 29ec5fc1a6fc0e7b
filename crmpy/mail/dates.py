"""The dates in header fields. The standard library's parser is too slow to import and to call."""

import cython
from cython.cimports.crmpy.native import index

_MONTHS = {
    name: at for at, name in enumerate(b"mar apr may jun jul aug sep oct nov dec jan feb".split())
}


def moment(date: bytes) -> tuple[int, float] | None:
    """Seconds since some day long ago, and the hour in the writer's zone. None if malformed."""
    words = date.rpartition(b",")[2].lower().split()
    if len(words) < 4:
        return None
    try:
        day: index = int(words[0][:2])
        month: index = _MONTHS[words[1]]
        year: index = int(words[2][:4]) - (month > 9)
        hour: index = int(words[3][:2])
        minute: index = int(words[3][3:5])
        second: index = int(words[3][6:8] or 0)
        zone: index = (
            int(words[4][:5]) if len(words) > 4 and words[4].startswith((b"+", b"-")) else 0
        )
    except (KeyError, ValueError):
        return None
    days: index = 365 * year + year // 4 + (153 * month + 2) // 5 + day
    zone_minutes: index = cython.cast(index, zone / 100.0) * 60 + zone % 100
    return ((days * 24 + hour) * 60 + minute - zone_minutes) * 60 + second, hour + minute / 60.0
