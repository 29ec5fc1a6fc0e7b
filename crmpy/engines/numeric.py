"""Measurements of a message as features, scatter-coded so that near values share evidence.

A value falls on a point of its measurement's scale, and the point has a 128-bit code word. Each
16 bits of the word select a location in one bank, and each location is a feature. One step along
the scale changes a bank or two, and leaves the other features as they were.
"""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.hamming.words import draw, select
from cython.cimports.crmpy.native import f64, f64s, index, u8, u32s, u64, u64s
from cython.cimports.libc.math import fabs, log, sqrt

from crmpy.hamming.words import RESTART, walk

SIZE, HOPS, RECIPIENTS, LINKS, ATTACHMENTS, CAPITALS, DIGITS, MARKUP, NON_ASCII, HOUR, DELAY = (
    range(11)
)
NAMES = (
    "size",
    "hops",
    "recipients",
    "links",
    "attachments",
    "capitals",
    "digits",
    "markup",
    "non-ASCII",
    "sending hour",
    "delay",
)
MISSING = float("nan")
BITS = 128
POINTS = 128
BANKS = 8
FEATURES = BANKS * len(NAMES)

_COUNT = cython.declare(index, len(NAMES))
_BANKS = cython.declare(index, BANKS)
_POINTS = cython.declare(index, POINTS)
_FIRST_SHARE = cython.declare(index, CAPITALS)
_HOUR = cython.declare(index, HOUR)
_DELAY = cython.declare(index, DELAY)
_FLIPS_PER_STEP = 2
_SEED = 114


def _code_words() -> u64s:
    """Point 0 of a scale means missing, and point 1 none at all. Neither is near the others."""
    words: u64s = memoryview(bytearray(16 * _POINTS * _COUNT)).cast("Q")
    scale = [RESTART] * 3 + [_FLIPS_PER_STEP] * (POINTS - 3)
    walk(words, BITS, _SEED, scale * _COUNT, False)
    # The afternoon undoes the morning's flips in the same order, so 23:00 is next to 00:00.
    midnight: index = 2 * (_HOUR * _POINTS + 2)
    noon: index = midnight + 2 * 12
    at: index
    for at in range(2, 2 * 12):
        words[noon + at] = (
            words[noon + (at & 1)] ^ words[midnight + (at & 1)] ^ words[midnight + at]
        )
    return words


# By measurement, point and limb. The scatter report writes other codes here to compare them.
CODE_WORDS = memoryview(_code_words())  # type: ignore[arg-type]
_words = cython.declare(u64s, CODE_WORDS)  # type: ignore[type-abstract]


@cython.ccall
@cython.exceptval(check=False)
def point_of(measurement: index, value: f64) -> index:
    """Where a value falls on its scale. Values beyond either end count as that end."""
    octave: f64 = 0.6931471805599453
    steps: f64
    if value != value:
        return 0
    if measurement == _DELAY:
        steps = 2 * log(1 + fabs(value) / 4) / octave
        steps = _POINTS // 2 + (steps if value > 0 else -steps)
    elif measurement == _HOUR:
        steps = min(value - 0.5, 23.0)
    elif value <= 0:
        return 1
    elif measurement >= _FIRST_SHARE:
        steps = 40 * sqrt(min(value, 1.0))
    else:
        steps = 4 * log(value) / octave
    return 2 + cython.cast(index, max(0.0, min(steps + 0.5, _POINTS - 3.0)))


class Quantities:
    """One message's measurements: `clear`, set `values[LINKS]` and so on, then `append_to`.

    SIZE is in bytes; HOPS to ATTACHMENTS are counts; CAPITALS to NON_ASCII are shares from 0 to 1;
    HOUR is the sender's, from 0 to 24; DELAY is the seconds from Date to Received, of either sign.
    """

    def __init__(self) -> None:
        self.values: f64s = memoryview(bytearray(8 * _COUNT)).cast("d")
        self._addresses: u64s = memoryview(bytearray(16 * _COUNT)).cast("Q")
        self._locations: u32s = memoryview(bytearray(4 * _BANKS * _COUNT)).cast("I")
        self.clear()

    def clear(self) -> None:
        """Mark every measurement as missing."""
        missing: f64 = MISSING
        self.values[:] = missing

    def append_to(self, batch: Features, kind: u8) -> None:
        """Append FEATURES features of this kind: BANKS for each measurement, in order."""
        at: index
        for at in range(_COUNT):
            word: index = 2 * (at * _POINTS + point_of(at, self.values[at]))
            self._addresses[2 * at] = _words[word]
            self._addresses[2 * at + 1] = _words[word + 1]
        select(self._addresses, _BANKS * _COUNT, 16, 1 << 16, self._locations)
        batch.reserve(_BANKS * _COUNT)
        for at in range(_BANKS * _COUNT):
            location: u64 = self._locations[at]
            batch.h1[batch.count] = draw(1, location)
            batch.h2[batch.count] = draw(2, location)
            batch.kind[batch.count] = kind
            batch.count += 1

    def describe(self, feature: index) -> str:
        """The name of appended feature number `feature`, such as "links: about 40"."""
        measurement: index = feature // _BANKS % _COUNT
        return f"{NAMES[measurement]}: {_in_words(measurement, self.values[measurement])}"


def _in_words(measurement: int, value: f64) -> str:
    if value != value:
        return "unknown"
    if measurement == HOUR:
        return f"about {point_of(measurement, value) - 2:02}:00"
    if measurement == DELAY:
        units = (("days", 86400), ("hours", 3600), ("minutes", 60))
        unit, seconds = next((pair for pair in units if fabs(value) >= 2 * pair[1]), ("seconds", 1))
        return f"about {_rounded(value / seconds)} {unit}"
    if value <= 0:
        return "none"
    if measurement >= CAPITALS:
        return "under 1%" if value < 0.01 else f"about {_rounded(100 * min(value, 1.0))}%"
    if measurement == SIZE:
        return f"about {_rounded(value)} bytes"
    return _rounded(value) if value < 10 else f"about {_rounded(value)}"


def _rounded(value: f64) -> str:
    """To about the scale's own precision: two figures if the first is 1, else one."""
    figures = 2 if f"{fabs(value):e}".startswith("1") else 1
    return f"{float(f'{value:.{figures}g}'):,.0f}"
