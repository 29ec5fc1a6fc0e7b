"""The features of `fused`: several views of a message, each a bounded set of keys."""

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.engines.fused.keys import Keys
from cython.cimports.crmpy.engines.fused.prose import Prose
from cython.cimports.crmpy.engines.fused.words import Words
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.engines.numeric import Measurements
from cython.cimports.crmpy.mail.reading import Reading
from cython.cimports.crmpy.native import index, u32s, u64

from crmpy.engines.fused.view_table import (
    ATTACHED,
    GRAMS,
    HEADER,
    HEADER_GRAMS,
    LINKS,
    MARKUP,
    NUMERIC,
    PAIRS,
    RELATIONS,
    SENDER,
    STRUCTURE,
    SUBJECT,
    UNSEEN,
    VIEWS,
    WORDS,
)
from crmpy.engines.measure import measure

# How much of each source makes features. More cost time, and ranked the corpora no better.
FIELD_BYTES = cython.declare(index, 200)
HEADER_GRAM_BYTES = cython.declare(index, 1000)
LINK_BYTES = cython.declare(index, 80)
MARKUP_BYTES = cython.declare(index, 1000)
SUBJECT_BYTES = cython.declare(index, 300)
TEXT_BYTES = cython.declare(index, 4000)
ATTACHED_BYTES = cython.declare(index, 600)
GRAM_BYTES = cython.declare(index, 1200)
MOST_HOPS = cython.declare(index, 4)
# Word pairs get what the other views leave of the first figure, but never less than the second.
USUAL_FEATURES = cython.declare(index, 1524)
FEWEST_PAIRS = cython.declare(index, 150)
# Passages are looked for in this much text, which is all that a message is read for.
LONGEST_TEXT = cython.declare(index, 1 << 18)

_SENDER_FIELDS = (b"from", b"reply-to", b"sender")
# They say again what List-Id says.
_SKIPPED_FIELDS = frozenset(
    (b"list-help", b"list-post", b"list-subscribe", b"list-archive", b"list-owner")
)


class Extractor:
    """After `extract`, view number v is `keys.keys[ends[v]:ends[v + 1]]`.

    `words` are those of the subject, the first `subject_words`, and then of all the shown text.
    `digest` tells the message from any other that reads differently.
    """

    def __init__(self, scheme: Scheme, numeric: bool) -> None:
        self.keys = Keys(scheme)
        self.rooms: list[int] = [view.room for view in VIEWS]
        self.ends: u32s = memoryview(bytearray(4 * len(VIEWS) + 4)).cast("I")
        self.words, self._phrase = Words(scheme), Words(scheme)
        self._prose, self._header = Prose(), Prose()
        self._measurements = Measurements() if numeric else None
        self._batch = Features()

    def extract(self, message: bytes, labelled: cython.bint) -> None:
        self.reading = Reading(message)
        self.keys.clear(labelled)
        self._write_prose()
        self._add_sender()
        self._add_structure()
        self._add_header()
        self._open(LINKS)
        self._add_phrases(b"link", self.reading.links, LINK_BYTES)
        self._open(MARKUP)
        self._add_phrases(b"markup", self.reading.tags, MARKUP_BYTES)
        self._add_measurements()
        self._add_subject()
        self._open(RELATIONS)
        self._add_asides()
        self._add_text(self.words, self._prose.size)
        self.digest: u64 = self._digest()

    def replace_text(self, passage: bytes) -> None:
        """Make the features those of the same message with only this text, as Prose writes it."""
        self._passage = self.words.text[: self._subject_end] + passage
        self.keys.truncate(self.ends[GRAMS])
        self._phrase.split(self._passage, len(self._passage), True)
        self._add_text(self._phrase, len(self._passage))

    def _open(self, view: index) -> None:
        self.ends[view] = self.keys.count
        self.keys.open_view(VIEWS[view].id, self.rooms[view])

    def _write_prose(self) -> None:
        prose: Prose = self._prose
        prose.clear()
        prose.add(self.reading.subject, SUBJECT_BYTES)
        self._subject_end: index = prose.size
        for text in self.reading.texts:
            prose.add(text, LONGEST_TEXT - prose.size)
        self.words.split(cython.address(prose.text[0]), prose.size, True)
        self.subject_words: index = self.words.first_from(self._subject_end)

    def _add_field(self, source: bytes, text: bytes, pairs: cython.bint, share: index = 0) -> None:
        start: index = self._header.size
        self._header.add(text, share or FIELD_BYTES)
        self._phrase.split(
            cython.address(self._header.text[start]), self._header.size - start, False
        )
        self.keys.source = source
        self.keys.add_words(self._phrase, 0, self._phrase.count)
        if pairs:
            self.keys.add_pairs(self._phrase, 0, self._phrase.count)

    def _add_sender(self) -> None:
        self._open(SENDER)
        self._header.clear()
        for name in _SENDER_FIELDS:
            if name in self.reading.fields:
                self._add_field(name, self.reading.fields[name], True)

    def _add_structure(self) -> None:
        self._open(STRUCTURE)
        self.keys.source = b"structure"
        if self._prose.blobs:
            self.keys.add_whole(b"encoded blob")
        if self._prose.disguised:
            self.keys.add_whole(b"disguised letters")
        for trait in self.reading.traits:
            self.keys.add_whole(trait)

    def _add_header(self) -> None:
        self._open(HEADER)
        self._header.clear()
        hop: bytes
        for hop in self.reading.hops[:MOST_HOPS]:
            self._add_field(b"received", hop.partition(b";")[0], True)
        name: bytes
        value: bytes
        for name, value in self.reading.fields.items():
            if name in _SKIPPED_FIELDS:
                continue
            if name.endswith(b"date") or name.endswith(b"time"):
                # When mail was sent says nothing of later mail, but its time zone does.
                value = value.rpartition(b":")[2][2:]
            self.keys.source = b"header"
            self.keys.add_whole(name)
            self._header.add(name, FIELD_BYTES)
            self._add_field(name, value, False)
        self._open(HEADER_GRAMS)
        self.keys.source = b"header"
        size: index = min(self._header.size, HEADER_GRAM_BYTES)
        self.keys.add_grams(cython.address(self._header.text[0]), size)

    def _add_phrases(self, source: bytes, texts: list[bytes], longest: index) -> None:
        self.keys.source = source
        text: bytes
        for text in texts:
            self._phrase.split(text, min(len(text), longest), False)
            self.keys.add_words(self._phrase, 0, self._phrase.count)
            self.keys.add_pairs(self._phrase, 0, self._phrase.count)

    def _add_measurements(self) -> None:
        self._open(NUMERIC)
        if self._measurements is None:
            return
        measure(self.reading, self._measurements)
        self._batch.count = 0
        self._measurements.append_to(self._batch, 0)
        self.keys.source = b"measure"
        labelled = self.keys.labels is not None
        at: index
        for at in range(self._batch.count):
            label = self._measurements.describe(at).encode() if labelled else b""
            self.keys.add_key(self._batch.h1[at], label)

    def _add_subject(self) -> None:
        self._open(SUBJECT)
        self.keys.source = b"subject"
        self.keys.add_words(self.words, 0, self.subject_words)
        self.keys.add_pairs(self.words, 0, self.subject_words)

    def _add_asides(self) -> None:
        """What a reader is not shown on opening the message."""
        self._header.clear()
        self._open(UNSEEN)
        if self.reading.hidden:
            self._add_field(b"hidden text", self.reading.hidden, False)
        self._open(ATTACHED)
        for name in self.reading.attachments:
            self._add_field(b"attachment", name, False)
        for text in self.reading.attached[:3]:
            self._add_field(b"attached text", text, False, ATTACHED_BYTES)

    def _add_text(self, words: Words, size: index) -> None:
        keys: Keys = self.keys
        last: index = words.first_from(TEXT_BYTES)
        keys.source = b"text"
        self._open(GRAMS)
        keys.add_grams(words.text, min(size, GRAM_BYTES))
        self._open(WORDS)
        keys.add_words(words, 0, last)
        self.ends[PAIRS] = keys.count
        # What is hidden or attached takes no room from the text.
        used: index = keys.count - (self.ends[GRAMS] - self.ends[RELATIONS])
        room: index = min(max(USUAL_FEATURES - used, FEWEST_PAIRS), self.rooms[PAIRS])
        keys.open_view(VIEWS[PAIRS].id, room)
        keys.add_pairs(words, 0, last)
        self.ends[len(self.ends) - 1] = keys.count

    def _digest(self) -> u64:
        """The relations are left out, as they change with the sender's history."""
        digest: u64 = 0
        at: index
        for at in range(self.ends[RELATIONS]):
            digest += self.keys.keys[at]
        for at in range(self.ends[UNSEEN], self.keys.count):
            digest += self.keys.keys[at]
        for at in range(self.words.count):
            digest = 3 * digest + self.words.hashes[at]
        return digest
