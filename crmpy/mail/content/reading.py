"""A message as its reader meets it: fields, subject, text, links and attachments, in UTF-8."""

import cython
from cython.cimports.crmpy.mail.content.links import Links
from cython.cimports.crmpy.mail.mime.field_names import FieldName
from cython.cimports.crmpy.mail.mime.fields import FieldCursor
from cython.cimports.crmpy.mail.mime.header import trimmed
from cython.cimports.crmpy.mail.mime.parts import Part, PartFinder
from cython.cimports.crmpy.mail.scanning import named
from cython.cimports.crmpy.mail.text import without_filler
from cython.cimports.crmpy.mail.work import Work
from cython.cimports.crmpy.native import const_u8p, index, u8, u64

from crmpy.mail.content.body import Body
from crmpy.mail.mime.authentication import Authentication
from crmpy.mail.mime.charsets import as_utf8, field_text
from crmpy.mail.mime.header import with_line_feeds
from crmpy.mail.mime.hops import may_be_our_hop
from crmpy.mail.mime.tags import without_cache_id, without_verdict_tags

LONGEST_FIELD = cython.declare(index, 2000)
MOST_SIGNATURES = cython.declare(index, 4)
# Decoding takes up to 150 ns a byte. The subject has as much again to itself.
ENCODED_BYTES = cython.declare(index, 20_000)


@cython.cfunc
def _is_encoded(value: bytes) -> cython.bint:
    data: const_u8p = value
    found: u8 = 0
    at: index
    for at in range(len(value)):
        found |= (data[at] > 127) | (data[at] == 27) | ((data[at] == 61) & (data[at + 1] == 63))
    return found != 0


@cython.cfunc
def _shortened(value: bytes, size: index) -> bytes:
    """White space and invisible characters take none of the room."""
    if len(value) <= LONGEST_FIELD:
        return value
    return b" ".join(without_filler(as_utf8(value))[: 64 * size].split(None, size))[:size]


class Reading:
    """The header: `names` and `values` have the first field of each name, but not the subject or
    Received. `hops` has the Received fields of the sender's side, earliest first.
    `author`, `reply_to` and `signatures` are undecoded.

    The text, in reading order: `texts` is shown on opening the message, and `attached` on opening
    its attachments. `unseen` is hidden, or in an alternative that is not shown, or past the limit
    of work. `hidden` is the start of what was hidden.

    From what is seen alone: `links` and pictures, the `link_hosts`, each page's first `tags`, and
    the `markup_size`. `traits` are the shown parts' types and the faults of structure.
    `attachments` has the other parts' names and types, and `hiding` says how text went unseen.

    If `runs` is given, it gets all the text in order, as `labelled_runs` describes it.
    """

    def __init__(self, message: bytes, runs: list[tuple[bytes, str]] | None = None) -> None:
        self._message = message = with_line_feeds(message)
        root: Part = self._read_header(message)
        work: Work = Work()
        structure: PartFinder = PartFinder(root, work)
        body = Body(root, work, runs)
        self.texts, self.attached, self.unseen = body.texts
        links: Links = body.links
        self.links = links.targets
        self.link_hosts = links.hosts
        self.tags = body.tags
        self.traits: list[bytes] = body.traits
        if structure.faults:
            self.traits.insert(0, structure.faults[0])
        if links.misleads:
            self.traits.append(b"a link's text names another site")
        self.hiding = body.hiding
        self.attachments = body.attachments
        self.hidden = body.hidden
        self.markup_size: index = body.markup_size

    def authentication(self) -> Authentication:
        """What the last receiver's checks found. Each call reads the header for it."""
        return Authentication(self._message)

    def place_of(self, key: u64) -> index:
        """Where the field with this key is in `names` and `values`, or -1."""
        at: index
        for at in range(len(self.names) if self._present >> (key >> 58) & 1 else 0):
            if cython.cast(FieldName, self.names[at]).key == key:
                return at
        return -1

    def field(self, key: u64) -> bytes:
        """Its value, or nothing."""
        at: index = self.place_of(key)
        return self.values[at] if at >= 0 else b""

    def _read_header(self, message: bytes) -> Part:
        """In one pass. Returns the message's own part."""
        self.names: list[FieldName] = []
        self.values: list[bytes] = []
        # A bit for each name's key, which spares most searches for an absent one.
        self._present: u64 = 0
        self.signatures: list[bytes] = []
        self.hops: list[bytes] = []
        self.subject = self.author = self.reply_to = self._recipients = b""
        self._room: index = ENCODED_BYTES
        of_part: dict[bytes, bytes] = {}
        is_below_senders: cython.bint = False
        # Of the Received fields on top of the sender's own, only the earliest can count.
        hop_start: index = 0
        hop_end: index = 0
        cursor: FieldCursor = FieldCursor(message, False)
        while cursor.advance():
            field: FieldName = cursor.field
            is_below_senders |= field.is_senders
            if field.key == named(b"received"):
                if is_below_senders:
                    self.hops.append(_shortened(cursor.value(), LONGEST_FIELD))
                else:
                    hop_start, hop_end = cursor.start, cursor.end
            elif field.describes_part:
                if field.name not in of_part:
                    of_part[field.name] = value = cursor.value()
                    if not field.is_encoding:
                        self._add_field(field, value)
            elif not field.is_encoding:
                self._add_field(field, cursor.value())
        if self.hops:
            self.hops.reverse()
        elif hop_end:
            hop: bytes = _shortened(trimmed(message, hop_start, hop_end), LONGEST_FIELD)
            if not may_be_our_hop(hop, self._recipients):
                self.hops.append(hop)
        return Part(message, 0, cursor.line, len(message), of_part)

    def _add_field(self, field: FieldName, value: bytes) -> None:
        if field.key == named(b"subject"):
            value = _shortened(value, ENCODED_BYTES)
            if _is_encoded(value):
                value = without_filler(field_text(value))
            self.subject = without_verdict_tags(value[:LONGEST_FIELD])
            return
        value = _shortened(value, LONGEST_FIELD)
        if field.key == named(b"dkim-signature") and len(self.signatures) < MOST_SIGNATURES:
            self.signatures.append(value)
        if self.place_of(field.key) >= 0:
            return
        if field.key == named(b"from"):
            self.author = value
        elif field.key == named(b"reply-to"):
            self.reply_to = value
        elif field.key == named(b"to"):
            self._recipients = value
        if _is_encoded(value) and (self._room > 0 or field.key == named(b"from")):
            self._room -= len(value)
            value = field_text(value)
        if field.key == named(b"message-id"):
            value = without_cache_id(value)
        self.names.append(field)
        self.values.append(value)
        self._present |= cython.cast(u64, 1) << (field.key >> 58)


def labelled_runs(message: bytes) -> list[tuple[str, str]]:
    """The message's text in order, each run with "shown", "hidden" or "alternative".

    The last is for a part that readers pass over, such as the plain text beside a page.
    """
    runs: list[tuple[bytes, str]] = []
    Reading(message, runs)
    return [(text.decode(errors="replace"), label) for text, label in runs]
