"""The features of `fused`: several views of a message, each a bounded set of keys."""

import marshal

import cython
from cython.cimports.crmpy.engines.batch import Features
from cython.cimports.crmpy.engines.fused.keys import Keys
from cython.cimports.crmpy.engines.fused.prose import Prose
from cython.cimports.crmpy.engines.fused.relations import Relations
from cython.cimports.crmpy.engines.fused.words import Words
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.engines.numeric import Quantities
from cython.cimports.crmpy.mail.content.reading import Reading
from cython.cimports.crmpy.mail.mime.field_names import FieldName
from cython.cimports.crmpy.mail.scanning import find_byte, named
from cython.cimports.crmpy.native import const_u8p, const_u8s, index, u16, u32, u32s, u64
from cython.cimports.libc.string import memcpy

from crmpy.engines.fused import view_table as table
from crmpy.engines.measure import measure
from crmpy.mail.content.body import PAST_THE_LIMIT
from crmpy.mail.mime.addresses import addresses

SENDER = cython.declare(index, table.SENDER)
STRUCTURE = cython.declare(index, table.STRUCTURE)
HEADER = cython.declare(index, table.HEADER)
HEADER_GRAMS = cython.declare(index, table.HEADER_GRAMS)
LINKS = cython.declare(index, table.LINKS)
MARKUP = cython.declare(index, table.MARKUP)
NUMERIC = cython.declare(index, table.NUMERIC)
SUBJECT = cython.declare(index, table.SUBJECT)
RELATIONS = cython.declare(index, table.RELATIONS)
UNSEEN = cython.declare(index, table.UNSEEN)
ATTACHED = cython.declare(index, table.ATTACHED)
GRAMS = cython.declare(index, table.GRAMS)
WORDS = cython.declare(index, table.WORDS)
PAIRS = cython.declare(index, table.PAIRS)

# How much of each source makes features. More cost time, and ranked the corpora no better.
FIELD_BYTES = cython.declare(index, 200)
HEADER_GRAM_BYTES = cython.declare(index, 1000)
LINK_BYTES = cython.declare(index, 80)
MARKUP_BYTES = cython.declare(index, 1000)
SUBJECT_BYTES = cython.declare(index, 300)
TEXT_BYTES = cython.declare(index, 4000)
ATTACHED_BYTES = cython.declare(index, 600)
GRAM_BYTES = cython.declare(index, 1200)
MOST_RECIPIENTS = 20
MOST_HOPS = cython.declare(index, 4)
# Word pairs get what the other views leave of the first figure, but never less than the second.
USUAL_FEATURES = cython.declare(index, 1524)
FEWEST_PAIRS = cython.declare(index, 150)
LONGEST_KEPT = cython.declare(index, 1 << 18)  # An idle model must not pin a huge message.

# The usual fields come first and the rest get little room, so made-up ones crowd nothing out.
MOST_OTHER_FIELDS = cython.declare(index, 24)
OTHER_FIELDS_ROOM = cython.declare(index, 100)


@cython.cfunc
def _digest_of_text(text: bytes) -> u64:
    """The sum of its letters and digits, which no mailbox's quoting or line endings change."""
    data: const_u8p = text
    total: u32 = 0
    start: index
    at: index
    # Narrow sums are quicker to take many at once.
    for start in range(0, len(text), 256):
        part: u16 = 0
        for at in range(start, min(start + 256, len(text))):
            part += data[at] if data[at] > ord(">") else 0
        total += part
    return total


@cython.cfunc
@cython.exceptval(check=False)
def _is_other(field: FieldName) -> cython.bint:
    return not (field.is_usual or field.is_list_aid or field.key in (named(b"to"), named(b"cc")))


class Extractor:
    """After `extract`, view number v is `keys.keys[ends[v]:ends[v + 1]]`.

    `digest` tells the message from any other that reads differently. `sender` is its From address,
    and `answered` names the messages that it is a reply to. `edition` grows with each change.

    `origin` has the starts and ends of four spans of keys: the sender's, and the header's around
    its signature and its recipients. Those two look alike in mail that has nothing else in common.
    """

    def __init__(self, scheme: Scheme, numeric: bool) -> None:
        self.keys = Keys(scheme)
        self.rooms: u32s = memoryview(bytearray(4 * len(table.VIEWS))).cast("I")
        self._ids: const_u8s = bytes([view.id for view in table.VIEWS])
        at: index
        for at in range(len(table.VIEWS)):
            self.rooms[at] = table.VIEWS[at].room
        self.ends: u32s = memoryview(bytearray(4 * len(table.VIEWS) + 4)).cast("I")
        self.words, self._phrase = Words(scheme), Words(scheme)
        self._prose, self._header = Prose(), Prose()
        self._quantities = Quantities() if numeric else None
        self._batch = Features()
        self.relations = Relations(self.keys)
        self.passage: bytes | None = None
        self.origin: u32s = memoryview(bytearray(4 * 8)).cast("I")
        self.edition: index = 1
        self._last: bytes | None = None
        self._unread: bytes | None = None

    def extract(self, message: bytes, labelled: cython.bint) -> None:
        """Asking again about the same message costs nothing, unless it is to be labelled."""
        if message is self._last and not labelled:
            if self.passage is not None:
                self.replace_text(None)
            return
        self._last = self._unread = None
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
        self.relations.add(self.reading, self.words)
        self.sender: bytes = self.relations.address
        self.answered: bytes = self.reading.field(named(b"in-reply-to"))
        self.answered = self.answered or self.reading.field(named(b"references"))
        self._add_asides()
        self.is_partly_unrendered: cython.bint = PAST_THE_LIMIT in self.reading.hiding
        self._add_text(self.words, self._prose.size)
        self.passage = None
        self.digest: u64 = self._digest()
        self._last = message if len(message) <= LONGEST_KEPT and not labelled else None

    def dump(self) -> bytes:
        """What `extract` found, for `load` in another process."""
        keys = cython.cast(const_u8p, cython.address(self.keys.keys[0]))[: 8 * self.keys.count]
        ends = cython.cast(const_u8p, cython.address(self.ends[0]))[: 4 * len(self.ends)]
        claims = self.sender, self.answered
        origin = cython.cast(const_u8p, cython.address(self.origin[0]))[: 4 * len(self.origin)]
        return marshal.dumps((ends, origin, keys, claims, self.digest, self.is_partly_unrendered))

    def load(self, message: bytes, dump: bytes) -> None:
        """As `extract`, but the message is not read unless `read` is called."""
        ends: bytes
        origin: bytes
        keys: bytes
        ends, origin, keys, claims, self.digest, self.is_partly_unrendered = marshal.loads(dump)
        self.sender, self.answered = claims
        if len(ends) != 4 * len(self.ends) or len(keys) > 8 * len(self.keys.keys):
            raise ValueError("these are not a message's features")
        self.keys.labels, self.keys.count = None, len(keys) // 8
        memcpy(cython.address(self.ends[0]), cython.cast(const_u8p, ends), len(ends))
        memcpy(cython.address(self.origin[0]), cython.cast(const_u8p, origin), 4 * len(self.origin))
        memcpy(cython.address(self.keys.keys[0]), cython.cast(const_u8p, keys), len(keys))
        self._unread, self._last, self.passage = message, None, None
        self.edition += 1

    def read(self) -> None:
        """Make `reading` and `replace_text` ready after a `load`."""
        if self._unread is not None:
            self.reading, self._unread = Reading(self._unread), None
            self._write_prose()

    def has_header(self) -> cython.bint:
        """Whether it has any field but a subject."""
        return bool(self.ends[HEADER_GRAMS] > self.ends[HEADER])

    def is_from_a_group(self) -> cython.bint:
        """Whether it came through a list to which people post."""
        has_post: cython.bint = self.reading.place_of(named(b"list-post")) >= 0
        return has_post or self.reading.place_of(named(b"mailing-list")) >= 0

    def is_sent_to_its_sender(self) -> cython.bint:
        self.read()
        return self.sender in addresses(self.reading.field(named(b"to")), MOST_RECIPIENTS)

    def replace_text(self, passage: bytes | None) -> None:
        """Make the features those of the message with only this text, or with None its own."""
        self.passage = passage
        self.keys.truncate(self.ends[GRAMS])
        if passage is None:
            self._add_text(self.words, self._prose.size)
            return
        text: bytes = self.words.text[: self._subject_end] + passage
        self._phrase.split(text, len(text), True)
        self._add_text(self._phrase, len(text))

    def _open(self, view: index) -> None:
        self.ends[view] = self.keys.count
        self.keys.open_view(self._ids[view], self.rooms[view])

    def _write_prose(self) -> None:
        prose: Prose = self._prose
        prose.clear()
        prose.add(self.reading.subject, SUBJECT_BYTES)
        self._subject_end: index = prose.size
        for text in self.reading.texts:
            prose.add(text, TEXT_BYTES - prose.size)
        self.words.split(cython.address(prose.text[0]), prose.size, True)
        self.subject_words: index = self.words.first_from(self._subject_end)

    def _add_field(self, source: bytes, text: bytes, pairs: cython.bint, share: index = 0) -> None:
        self._add_span(source, text, len(text), pairs, share or FIELD_BYTES)

    def _add_span(
        self, source: bytes, text: const_u8p, size: index, pairs: cython.bint, share: index
    ) -> None:
        start: index = self._header.size
        self._header.add_span(text, size, share)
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
        for name in b"from", b"reply-to", b"sender":
            if value := self.reading.field(named(name)):
                self._add_field(name, value, True)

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
            size: index = find_byte(hop, ord(";"), 0, len(hop))
            self._add_span(b"received", hop, size, True, FIELD_BYTES)
        origin: u32s = self.origin
        origin[0], origin[1] = self.ends[SENDER], self.ends[SENDER + 1]
        origin[2] = origin[3] = origin[4] = self.ends[HEADER]
        names: list[FieldName] = self.reading.names
        others: index = 0
        field: FieldName
        place: index
        for place, field in enumerate(names):
            others += _is_other(field)
            if field.is_usual:
                start: index = self.keys.count
                self._add_named(place)
                if field.key == named(b"dkim-signature"):
                    origin[3], origin[4] = start, self.keys.count
        origin[5] = self.keys.count
        for place in self.reading.place_of(named(b"to")), self.reading.place_of(named(b"cc")):
            if place >= 0:
                self._add_named(place)
        origin[6] = self.keys.count
        if others <= MOST_OTHER_FIELDS:
            self.keys.narrow(OTHER_FIELDS_ROOM)
            for place, field in enumerate(names):
                if _is_other(field):
                    self._add_named(place)
        origin[7] = self.keys.count
        self._open(HEADER_GRAMS)
        self.keys.source = b"header"
        size = min(self._header.size, HEADER_GRAM_BYTES)
        self.keys.add_grams(cython.address(self._header.text[0]), size)

    def _add_named(self, place: index) -> None:
        if self.keys.is_full() and self._header.size >= HEADER_GRAM_BYTES:
            return
        field: FieldName = self.reading.names[place]
        value: bytes = self.reading.values[place]
        text: const_u8p = value
        start: index = 0
        if field.is_time:
            # When mail was sent says nothing of later mail, but its time zone does.
            start = len(value)
            while start and text[start - 1] != ord(":"):
                start -= 1
            start = min(start + 2, len(value))
        self.keys.source = b"header"
        self.keys.add_whole(field.name)
        self._header.add(field.name, FIELD_BYTES)
        self._add_span(field.name, text + start, len(value) - start, False, FIELD_BYTES)

    def _add_phrases(self, source: bytes, texts: list[bytes], longest: index) -> None:
        self.keys.source = source
        text: bytes
        for text in texts:
            if self.keys.is_full():
                break
            self._phrase.split(text, min(len(text), longest), False)
            self.keys.add_words(self._phrase, 0, self._phrase.count)
            self.keys.add_pairs(self._phrase, 0, self._phrase.count)

    def _add_measurements(self) -> None:
        self._open(NUMERIC)
        if self._quantities is None:
            return
        measure(self.reading, self._quantities)
        self._batch.count = 0
        self._quantities.append_to(self._batch, 0)
        self.keys.source = b"measure"
        if self.keys.labels is None:
            self.keys.add_unlabelled(cython.address(self._batch.h1[0]), self._batch.count)
            return
        at: index
        for at in range(self._batch.count):
            self.keys.add_key(self._batch.h1[at], self._quantities.describe(at).encode())

    def _add_subject(self) -> None:
        self._open(SUBJECT)
        self.keys.source = b"subject"
        self.keys.add_words(self.words, 0, self.subject_words)
        self.keys.add_pairs(self.words, 0, self.subject_words)

    def _add_asides(self) -> None:
        """What a reader is not shown on opening the message."""
        self._header.clear()
        self._open(UNSEEN)
        self.keys.source = b"hiding"
        for trait in self.reading.hiding:
            self.keys.add_whole(trait)
        if self.reading.hidden:
            self._add_field(b"hidden text", self.reading.hidden, False)
        self._open(ATTACHED)
        for name in self.reading.attachments:
            self._add_field(b"attachment", name, False)
        for text in self.reading.attached[:3]:
            self._add_field(b"attached text", text, False, ATTACHED_BYTES)

    def _add_text(self, words: Words, size: index) -> None:
        self.edition += 1
        keys: Keys = self.keys
        keys.source = b"text"
        self._open(GRAMS)
        keys.add_grams(words.text, min(size, GRAM_BYTES))
        self._open(WORDS)
        keys.add_words(words, 0, words.count)
        self.ends[PAIRS] = keys.count
        # What is hidden or attached takes no room from the text.
        used: index = keys.count - (self.ends[GRAMS] - self.ends[RELATIONS])
        room: index = min(max(USUAL_FEATURES - used, FEWEST_PAIRS), self.rooms[PAIRS])
        keys.open_view(self._ids[PAIRS], room)
        keys.add_pairs(words, 0, words.count)
        self.ends[len(self.ends) - 1] = keys.count

    def _digest(self) -> u64:
        """The relations are left out, as they change with the sender's reputation."""
        digest: u64 = 0
        at: index
        for at in range(self.ends[RELATIONS]):
            digest += self.keys.keys[at]
        for at in range(self.ends[UNSEEN], self.keys.count):
            digest += self.keys.keys[at]
        text: bytes
        for text in self.reading.texts:
            digest = 3 * digest + _digest_of_text(text)
        return digest
