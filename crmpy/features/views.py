"""The features of `fused`: several views of a message, each a bounded set of keys."""

import cython
from cython.cimports.crmpy.features.batch import Features
from cython.cimports.crmpy.features.hashing import Scheme, murmur64
from cython.cimports.crmpy.features.keys import Keys
from cython.cimports.crmpy.features.numeric import Measurements
from cython.cimports.crmpy.features.prose import Prose
from cython.cimports.crmpy.native import const_u8p, index, u8, u32s, u64

from crmpy.features.measure import measure
from crmpy.mail.reading import Reading

HEADER, HEADER_GRAMS, SUBJECT, LINKS, MARKUP, NUMERIC, GRAMS, WORDS, PAIRS = range(9)
# The most features in each view. The last views also share what the others leave.
ROOMS = (300, 300, 60, 100, 150, 88, 600, 600, 800)

FIELD_BYTES = cython.declare(index, 200)
HEADER_GRAM_BYTES = cython.declare(index, 1500)
SUBJECT_BYTES = cython.declare(index, 300)
TEXT_BYTES = cython.declare(index, 4000)
GRAM_BYTES = cython.declare(index, 2000)
LINK_BYTES = cython.declare(index, 80)
_MOST_TEXTS = 4
_SHAPED_FIELDS = frozenset((b"message-id", b"from", b"to"))
# They say again what List-Id says.
_SKIPPED_FIELDS = frozenset(
    (b"list-help", b"list-post", b"list-subscribe", b"list-archive", b"list-owner")
)


@cython.cfunc
def _shape(text: bytes) -> bytes:
    """The form of a value: "Mon, 2 Sep" has the shape "Aa, 0 Aa"."""
    shape = cython.declare(u8[64])
    data: const_u8p = text
    size: index = 0
    at: index
    for at in range(min(len(text), 64)):
        kind: u8 = max(data[at], 32)
        if ord("0") <= kind <= ord("9"):
            kind = ord("0")
        elif ord("A") <= kind <= ord("Z"):
            kind = ord("A")
        elif ord("a") <= kind <= ord("z") or kind > 127:
            kind = ord("a")
        if not size or shape[size - 1] != kind:
            shape[size] = kind
            size += 1
    return shape[:size]


class Views:
    """After `extract`, view number v is `keys.keys[ends[v]:ends[v + 1]]`."""

    def __init__(self, scheme: Scheme, numeric: bool) -> None:
        self.keys = Keys(scheme)
        self.rooms = ROOMS
        self.ends: u32s = memoryview(bytearray(4 * len(ROOMS) + 4)).cast("I")
        self._prose = Prose()
        self._header = Prose()
        self._measurements = Measurements() if numeric else None
        self._batch = Features()

    def extract(self, message: bytes, labelled: cython.bint) -> None:
        reading = Reading(message)
        self.keys.clear(labelled)
        self._prose.clear()
        self._prose.add(reading.subject, SUBJECT_BYTES)
        subject_end: index = self._prose.size
        share: index = TEXT_BYTES // max(1, min(len(reading.texts), _MOST_TEXTS))
        for text in reading.texts:
            self._prose.add(text, min(TEXT_BYTES - self._prose.size, max(share, 1)))

        self._add_header(reading)
        self._open(SUBJECT)
        self.keys.source = b"subject"
        self.keys.split(cython.address(self._prose.text[0]), subject_end, True)
        self.keys.add_words(0)
        self.keys.add_pairs()
        self._open(LINKS)
        self._add_links(reading)
        self._open(MARKUP)
        self.keys.source = b"markup"
        for markup in reading.markup:
            self.keys.split(markup, len(markup), False)
            self.keys.add_words(0)
            self.keys.add_pairs()
        self._open(NUMERIC)
        self._add_measurements(reading)
        self._add_text(reading)
        self.ends[len(self.ends) - 1] = self.keys.count

    def _open(self, view: index) -> None:
        self.ends[view] = self.keys.count
        self.keys.open_view(view, self.rooms[view])

    def _add_words(self, source: bytes, text: bytes, share: index) -> None:
        """The words of a short text, as features of their own for this source."""
        start: index = self._header.size
        self._header.add(text, share)
        self.keys.source = source
        self.keys.split(cython.address(self._header.text[start]), self._header.size - start, False)
        self.keys.add_words(murmur64(source, len(source)))

    def _add_header(self, reading: Reading) -> None:
        self._open(HEADER)
        self._header.clear()
        self.keys.source = b"structure"
        if self._prose.blobs:
            self.keys.add_whole(b"encoded blob", 0)
        if self._prose.disguised:
            self.keys.add_whole(b"disguised letters", 0)
        for what, text in reading.traits:
            if what in (b"attachment", b"hidden"):
                self._add_words(what, text, LINK_BYTES)
            else:
                self.keys.source = what
                self.keys.add_whole(text[:LINK_BYTES], 0)
        self._header.clear()
        for hop in reading.hops[:4]:
            self._add_words(b"received", hop.partition(b";")[0], FIELD_BYTES)
        before: u64 = 0
        name: bytes
        for name, value in reading.fields.items():
            if name not in _SKIPPED_FIELDS:
                self.keys.source = b"header"
                self.keys.add_whole(name, 0)
                self.keys.add_whole(name, before)
                before = murmur64(name, len(name))
                self._add_field(name, value)
        self._open(HEADER_GRAMS)
        self.keys.source = b"header"
        size: index = min(self._header.size, HEADER_GRAM_BYTES)
        self.keys.add_grams(cython.address(self._header.text[0]), size, 2)

    def _add_field(self, name: bytes, value: bytes) -> None:
        self.keys.source = name
        if b"date" in name or b"time" in name:
            # When mail was sent says nothing of later mail, but its zone and its form do.
            self.keys.add_whole(b"form " + _shape(value), 0)
            value = value.rpartition(b":")[2][2:]
        elif name in _SHAPED_FIELDS:
            form = _shape(value.partition(b"@")[0] if name == b"message-id" else value)
            self.keys.add_whole(b"form " + form, murmur64(name, len(name)))
        self._add_words(name, value, FIELD_BYTES)

    def _add_text(self, reading: Reading) -> None:
        text: const_u8p = cython.address(self._prose.text[0])
        self.keys.source = b"text"
        self._open(GRAMS)
        self.keys.add_grams(text, min(self._prose.size, GRAM_BYTES), 3)
        self.keys.split(text, self._prose.size, True)
        self._open(WORDS)
        self.keys.add_words(0)
        self._open(PAIRS)
        self.keys.add_pairs()

    def _add_links(self, reading: Reading) -> None:
        self.keys.source = b"link"
        link: bytes
        for link in reading.links:
            self.keys.split(link, min(len(link), LINK_BYTES), False)
            self.keys.add_words(0)
            self.keys.add_pairs()

    def _add_measurements(self, reading: Reading) -> None:
        if self._measurements is None:
            return
        measure(reading, self._measurements)
        self._batch.count = 0
        self._measurements.append_to(self._batch, 0)
        self.keys.source = b"measure"
        labelled = self.keys.labels is not None
        at: index
        for at in range(self._batch.count):
            label = self._measurements.describe(at).encode() if labelled else b""
            self.keys.add_key(self._batch.h1[at], label)
