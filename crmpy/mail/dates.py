"""The dates in header fields, as `email.utils` reads them.

That is too slow to import and to call for every message, so RFC 5322's forms are read here.
"""

import cython
from cython.cimports.crmpy.native import const_u8p, i64, index

_MONTH_NAMES = b"jan feb mar apr may jun jul aug sep oct nov dec"
_MONTHS = {name: at for at, name in enumerate(_MONTH_NAMES.split(), 1)}
_ZONES = {b"gmt": 0, b"ut": 0, b"utc": 0, b"z": 0, b"ast": -4, b"adt": -3, b"est": -5, b"edt": -4}
_ZONES |= {b"cst": -6, b"cdt": -5, b"mst": -7, b"mdt": -6, b"pst": -8, b"pdt": -7}
_LONGEST_DATE = 200
_DAYS_BEFORE_1970 = cython.declare(index, 719_469)  # From the last of February in the year 0.


@cython.cfunc
def _number(word: bytes) -> index:
    """A number of up to four digits, or -1."""
    data: const_u8p = word
    number: index = 0
    at: index
    if not 0 < len(word) <= 4:
        return -1
    for at in range(len(word)):
        if not ord("0") <= data[at] <= ord("9"):
            return -1
        number = 10 * number + data[at] - ord("0")
    return number


@cython.cfunc
def _moment(
    year: index, month: index, day: index, seconds: i64, zone: i64
) -> tuple[int, float] | None:
    # Counted from March, a year ends with its leap day.
    year -= month < 3
    days: i64 = 365 * year + year // 4 - year // 100 + year // 400
    days += (153 * ((month + 9) % 12) + 2) // 5 + day - _DAYS_BEFORE_1970
    return days * 86400 + seconds - zone, (seconds // 60) / 60.0


@cython.cfunc
def _standard(words: list[bytes]) -> tuple[int, float] | None:
    clock: list[bytes] = words[3].split(b":")
    if words[1] not in _MONTHS or not 2 <= len(clock) <= 3:
        return None
    day: index = _number(words[0])
    year: index = _number(words[2])
    hour: index = _number(clock[0])
    minute: index = _number(clock[1])
    second: index = _number(clock[2]) if len(clock) == 3 else 0
    zone: bytes = words[4] if len(words) > 4 else b"z"
    offset: index = 0 if zone.isalpha() else _number(zone[1:]) if zone[0] in b"+-" else -1
    if min(day, year, hour, minute, second, offset) < 0:
        return None
    if year < 100:
        year += 1900 if year > 68 else 2000
    offset = (offset // 100 * 3600 + offset % 100 * 60) * (-1 if zone[0] == ord("-") else 1)
    offset += 3600 * _ZONES.get(zone, 0)
    return _moment(year, _MONTHS[words[1]], day, 3600 * hour + 60 * minute + second, offset)


def moment(date: bytes) -> tuple[int, float] | None:
    """Unix time, and the hour in the writer's zone. None if malformed. No zone is UTC."""
    date = date.lstrip()[:_LONGEST_DATE].lower()
    words: list[bytes] = date[date.find(b",", 0, 10) + 1 :].split(None, 5)
    if len(words) >= 4 and (found := _standard(words)):
        return found
    if not any(map(date.__contains__, _MONTHS)):
        return None
    from email.utils import parsedate_tz

    parts = parsedate_tz(date.decode("latin-1"))
    if not parts or min(parts[:6]) < 0 or max(parts[:6]) > 9999:
        return None
    year, month, day, hour, minute, second = parts[:6]
    zone = parts[9] if parts[9] and abs(parts[9]) < 1 << 20 else 0
    return _moment(year, month, day, 3600 * hour + 60 * minute + second, zone)
