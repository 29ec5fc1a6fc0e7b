"""The dates in header fields, as `email.utils` reads them.

That is too slow to import and to call for every message, so RFC 5322's forms are read here.
"""

import cython
from cython.cimports.crmpy.mail.scanning import (
    extended,
    is_blank,
    is_digit,
    is_letter,
    lower,
    named,
)
from cython.cimports.crmpy.native import const_u8p, i64, index, u8, u64

_MONTH_NAMES = b"jan feb mar apr may jun jul aug sep oct nov dec".split()
_ZONES = {b"gmt": 0, b"ut": 0, b"utc": 0, b"z": 0, b"ast": -4, b"adt": -3, b"est": -5, b"edt": -4}
_ZONES |= {b"cst": -6, b"cdt": -5, b"mst": -7, b"mdt": -6, b"pst": -8, b"pdt": -7}
# By their names' hashes.
_months = cython.declare(dict, {named(name): at for at, name in enumerate(_MONTH_NAMES, 1)})
_zones = cython.declare(dict, {named(name): hours for name, hours in _ZONES.items()})
_LONGEST_DATE = 200
_DAYS_BEFORE_1970 = cython.declare(index, 719_469)  # From the last of February in the year 0.


@cython.final
@cython.cclass
class _DateScanner:
    """The text ends in a zero byte, so no method needs its length."""

    at: const_u8p

    @cython.cfunc
    @cython.exceptval(check=False)
    def skip_blanks(self) -> cython.bint:
        start: const_u8p = self.at
        while is_blank(self.at[0]):
            self.at += 1
        return bool(self.at != start or not start[0])

    @cython.cfunc
    @cython.exceptval(check=False)
    def skip(self, byte: u8) -> cython.bint:
        found: cython.bint = self.at[0] == byte
        self.at += found
        return found

    @cython.cfunc
    @cython.exceptval(check=False)
    def number(self) -> index:
        """Of up to four digits, or -1."""
        number: index = 0
        digits: index = 0
        while is_digit(self.at[0]) and digits <= 4:
            number, digits = 10 * number + self.at[0] - ord("0"), digits + 1
            self.at += 1
        return number if 0 < digits <= 4 else -1

    @cython.cfunc
    @cython.exceptval(check=False)
    def word(self) -> u64:
        """Its hash in lower case."""
        name: u64 = named(b"")
        while is_letter(self.at[0]):
            name = extended(name, lower(self.at[0]))
            self.at += 1
        return name


@cython.cfunc
def _as_time(
    year: index, month: index, day: index, seconds: i64, zone: i64
) -> tuple[int, float] | None:
    # Counted from March, a year ends with its leap day.
    year -= month < 3
    days: i64 = 365 * year + year // 4 - year // 100 + year // 400
    days += (153 * ((month + 9) % 12) + 2) // 5 + day - _DAYS_BEFORE_1970
    return days * 86400 + seconds - zone, (seconds // 60) / 60.0


@cython.cfunc
def _standard(date: bytes) -> tuple[int, float] | None:
    text: _DateScanner = _DateScanner.__new__(_DateScanner)
    text.at = date
    text.skip_blanks()
    if text.word() != named(b"") and not text.skip(ord(",")):
        return None
    text.skip_blanks()
    day: index = text.number()
    month: index = _months.get(text.word(), -1) if text.skip_blanks() else -1
    year: index = text.number() if text.skip_blanks() else -1
    hour: index = text.number() if text.skip_blanks() else -1
    minute: index = text.number() if text.skip(ord(":")) else -1
    second: index = text.number() if text.skip(ord(":")) else 0
    is_parted: cython.bint = text.skip_blanks()
    sign: index = 1 if text.skip(ord("+")) else -text.skip(ord("-"))
    zone: index = text.number() if sign else 0
    offset: index = sign * (zone // 100 * 3600 + zone % 100 * 60)
    if not sign:
        offset = 3600 * _zones.get(text.word(), 0)
    if min(day, month, year, hour, minute, second, zone) < 0 or not (
        is_parted and text.skip_blanks()
    ):
        return None
    if year < 100:
        year += 1900 if year > 68 else 2000
    return _as_time(year, month, day, 3600 * hour + 60 * minute + second, offset)


def parse_date(date: bytes) -> tuple[int, float] | None:
    """Unix time, and the hour in the writer's zone. None if malformed. No zone is UTC."""
    if (found := _standard(date)) or not date:
        return found
    date = date.lstrip()[:_LONGEST_DATE].lower()
    if not any(map(date.__contains__, _MONTH_NAMES)):
        return None
    from email.utils import parsedate_tz

    parts = parsedate_tz(date.decode("latin-1"))
    if not parts or min(parts[:6]) < 0 or max(parts[:6]) > 9999:
        return None
    year, month, day, hour, minute, second = parts[:6]
    zone = parts[9] if parts[9] and abs(parts[9]) < 1 << 20 else 0
    return _as_time(year, month, day, 3600 * hour + 60 * minute + second, zone)
