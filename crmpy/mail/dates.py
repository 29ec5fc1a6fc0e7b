"""The dates in header fields. The standard library's parser is too slow to import and to call."""

import cython
from cython.cimports.crmpy.native import const_u8p, f64, index

_MONTH_NAMES = b"Mar Apr May Jun Jul Aug Sep Oct Nov Dec Jan Feb"
_MONTHS = {name: at for at, name in enumerate(_MONTH_NAMES.split())}


@cython.cfunc
def _number(word: bytes, start: index, digits: index) -> index:
    """The number at `start` in a word, or 0."""
    data: const_u8p = word
    number: index = 0
    at: index
    for at in range(start, min(start + digits, len(word))):
        if not ord("0") <= data[at] <= ord("9"):
            break
        number = 10 * number + data[at] - ord("0")
    return number


def moment(date: bytes) -> tuple[int, float] | None:
    """Seconds since some day long ago, and the hour in the writer's zone. None if malformed."""
    words: list[bytes] = date[date.find(b",") + 1 :].split(None, 5)
    if len(words) < 4 or words[1] not in _MONTHS:
        return None
    month: index = _MONTHS[words[1]]
    year: index = _number(words[2], 0, 4) - (month > 9)
    days: index = 365 * year + year // 4 + (153 * month + 2) // 5 + _number(words[0], 0, 2)
    minutes: index = 60 * _number(words[3], 0, 2) + _number(words[3], 3, 2)
    hour: f64 = minutes / 60.0
    if len(words) > 4:
        zone: index = 60 * _number(words[4], 1, 2) + _number(words[4], 3, 2)
        minutes += zone if words[4].startswith(b"-") else -zone
    return (days * 1440 + minutes) * 60 + _number(words[3], 6, 2), hour
