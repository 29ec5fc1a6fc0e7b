"""The features of `fused`: several views of a message, each a bounded set of keys."""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.engines.fused.keys import Keys
from cython.cimports.crmpy.engines.fused.prose import Prose
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.engines.numeric import Measurements
from cython.cimports.crmpy.mail.reading import Reading
from cython.cimports.crmpy.native import const_u8p, index, u32s

from crmpy.engines.measure import measure

SENDER, STRUCTURE, HEADER, HEADER_GRAMS, LINKS, MARKUP, NUMERIC, SUBJECT, GRAMS, WORDS, PAIRS = (
    range(11)
)
# The most features in each view. A long message's pairs get only what the other views leave.
ROOMS: tuple[int, ...] = (60, 60, 250, 250, 100, 120, 88, 60, 400, 500, 800)

FIELD_BYTES = cython.declare(index, 200)
HEADER_GRAM_BYTES = cython.declare(index, 1000)
LINK_BYTES = cython.declare(index, 80)
MARKUP_BYTES = cython.declare(index, 1000)
SUBJECT_BYTES = cython.declare(index, 300)
TEXT_BYTES = cython.declare(index, 4000)
LATER_TEXT_BYTES = cython.declare(index, 600)
GRAM_BYTES = cython.declare(index, 1200)
MOST_HOPS = cython.declare(index, 4)

_SENDER_FIELDS = (b"from", b"reply-to", b"sender")
# They say again what List-Id says.
_SKIPPED_FIELDS = frozenset(
    (b"list-help", b"list-post", b"list-subscribe", b"list-archive", b"list-owner")
)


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
        self._write_prose(reading)
        self._add_sender(reading)
        self._add_structure(reading)
        self._add_header(reading)
        self._open(LINKS)
        self._add_phrases(b"link", reading.links, LINK_BYTES)
        self._open(MARKUP)
        self._add_phrases(b"markup", reading.tags, MARKUP_BYTES)
        self._add_measurements(reading)
        self._add_prose()
        self.ends[len(self.ends) - 1] = self.keys.count

    def _open(self, view: index) -> None:
        self.ends[view] = self.keys.count
        self.keys.open_view(view, self.rooms[view])

    def _write_prose(self, reading: Reading) -> None:
        """The subject, then the start of each text: a long one leaves room for the next two."""
        self._prose.clear()
        self._prose.add(reading.subject, SUBJECT_BYTES)
        self._subject_end: index = self._prose.size
        later: index = len(reading.texts)
        for text in reading.texts:
            later -= 1
            self._prose.add(text, TEXT_BYTES - LATER_TEXT_BYTES * min(later, 2) - self._prose.size)

    def _split_field(self, source: bytes, text: bytes) -> None:
        start: index = self._header.size
        self._header.add(text, FIELD_BYTES)
        self.keys.source = source
        self.keys.split(cython.address(self._header.text[start]), self._header.size - start, False)

    def _add_sender(self, reading: Reading) -> None:
        self._open(SENDER)
        self._header.clear()
        for name in _SENDER_FIELDS:
            if name in reading.fields:
                self._split_field(name, reading.fields[name])
                self.keys.add_words()
                self.keys.add_pairs()

    def _add_structure(self, reading: Reading) -> None:
        self._open(STRUCTURE)
        self.keys.source = b"structure"
        if self._prose.blobs:
            self.keys.add_whole(b"encoded blob")
        if self._prose.disguised:
            self.keys.add_whole(b"disguised letters")
        for trait in reading.traits:
            self.keys.add_whole(trait)
        for name in reading.attachments:
            self._split_field(b"attachment", name)
            self.keys.add_words()
        self._split_field(b"hidden text", reading.hidden)
        self.keys.add_words()

    def _add_header(self, reading: Reading) -> None:
        self._open(HEADER)
        self._header.clear()
        hop: bytes
        for hop in reading.hops[:MOST_HOPS]:
            self._split_field(b"received", hop.partition(b";")[0])
            self.keys.add_words()
            self.keys.add_pairs()
        name: bytes
        value: bytes
        for name, value in reading.fields.items():
            if name in _SKIPPED_FIELDS:
                continue
            if name.endswith(b"date") or name.endswith(b"time"):
                # When mail was sent says nothing of later mail, but its time zone does.
                value = value.rpartition(b":")[2][2:]
            self.keys.source = b"header"
            self.keys.add_whole(name)
            self._header.add(name, FIELD_BYTES)
            self._split_field(name, value)
            self.keys.add_words()
        self._open(HEADER_GRAMS)
        self.keys.source = b"header"
        size: index = min(self._header.size, HEADER_GRAM_BYTES)
        self.keys.add_grams(cython.address(self._header.text[0]), size)

    def _add_phrases(self, source: bytes, texts: list[bytes], longest: index) -> None:
        self.keys.source = source
        text: bytes
        for text in texts:
            self.keys.split(text, min(len(text), longest), False)
            self.keys.add_words()
            self.keys.add_pairs()

    def _add_measurements(self, reading: Reading) -> None:
        self._open(NUMERIC)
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

    def _add_prose(self) -> None:
        text: const_u8p = cython.address(self._prose.text[0])
        self._open(SUBJECT)
        self.keys.source = b"subject"
        self.keys.split(text, self._subject_end, True)
        self.keys.add_words()
        self.keys.add_pairs()
        self._open(GRAMS)
        self.keys.source = b"text"
        self.keys.add_grams(text, min(self._prose.size, GRAM_BYTES))
        self._open(WORDS)
        self.keys.split(text, self._prose.size, True)
        self.keys.add_words()
        self._open(PAIRS)
        self.keys.add_pairs()
