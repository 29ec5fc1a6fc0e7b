"""Taking the measurements of a message that `numeric` turns into features."""

import cython
from cython.cimports.crmpy.engines.numeric import Quantities
from cython.cimports.crmpy.mail.content.reading import Reading
from cython.cimports.crmpy.mail.scanning import named
from cython.cimports.crmpy.native import const_u8p, f64s, index, u8, u16

from crmpy.engines import numeric
from crmpy.mail.mime.dates import parse_date

SAMPLE = cython.declare(index, 4096)
SIZE = cython.declare(index, numeric.SIZE)
HOPS = cython.declare(index, numeric.HOPS)
RECIPIENTS = cython.declare(index, numeric.RECIPIENTS)
LINKS = cython.declare(index, numeric.LINKS)
ATTACHMENTS = cython.declare(index, numeric.ATTACHMENTS)
CAPITALS = cython.declare(index, numeric.CAPITALS)
DIGITS = cython.declare(index, numeric.DIGITS)
MARKUP = cython.declare(index, numeric.MARKUP)
NON_ASCII = cython.declare(index, numeric.NON_ASCII)
HOUR = cython.declare(index, numeric.HOUR)
DELAY = cython.declare(index, numeric.DELAY)


def measure_message(message: bytes, measurements: Quantities) -> None:
    """Fill `measurements` from a raw message."""
    measure(Reading(message), measurements)


def measure(reading: Reading, measurements: Quantities) -> None:
    """Sizes and shares are those of the decoded text, so no encoding changes them."""
    measurements.clear()
    values: f64s = measurements.values
    size: index = reading.markup_size
    text: bytes
    for text in reading.texts:
        size += len(text)
    values[SIZE] = size
    values[HOPS] = len(reading.hops)
    values[RECIPIENTS] = _signs(reading.field(named(b"to"))) + _signs(reading.field(named(b"cc")))
    values[LINKS] = len(reading.links)
    values[ATTACHMENTS] = len(reading.attachments)
    if size and reading.texts:
        values[MARKUP] = reading.markup_size / float(size)
        _measure_letters(reading.texts[0], values)
    sent = parse_date(reading.field(named(b"date")))
    if sent:
        values[HOUR] = sent[1]
        received = parse_date(reading.hops[0].rpartition(b";")[2]) if reading.hops else None
        if received:
            values[DELAY] = received[0] - sent[0]


@cython.cfunc
def _signs(value: bytes) -> index:
    data: const_u8p = value
    count: index = 0
    at: index
    for at in range(len(value)):
        count += data[at] == ord("@")
    return count


@cython.cfunc
def _measure_letters(text: bytes, values: f64s) -> None:
    data: const_u8p = text
    marks: u16 = 0
    capitals: u16 = 0
    digits: u16 = 0
    foreign: u16 = 0
    at: index
    for at in range(min(len(text), SAMPLE)):
        marks += data[at] > 32
        capitals += cython.cast(u8, data[at] - 65) < 26
        digits += cython.cast(u8, data[at] - 48) < 10
        foreign += data[at] > 127
    if marks:
        values[CAPITALS] = capitals / float(marks)
        values[DIGITS] = digits / float(marks)
        values[NON_ASCII] = foreign / float(marks)
