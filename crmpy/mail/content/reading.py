"""A message as its reader meets it: fields, subject, text, links and attachments, in UTF-8."""

import cython
from cython.cimports.crmpy.mail.content.links import Links
from cython.cimports.crmpy.mail.text import without_filler
from cython.cimports.crmpy.mail.work import Work
from cython.cimports.crmpy.native import const_u8p, index

from crmpy.mail.content.body import Body
from crmpy.mail.mime.authentication import Authentication
from crmpy.mail.mime.charsets import as_utf8, field_text
from crmpy.mail.mime.fields import split_message, with_line_feeds
from crmpy.mail.mime.hops import senders_hops
from crmpy.mail.mime.parts import Structure, message_part
from crmpy.mail.mime.tags import without_cache_id, without_verdict_tags

LONGEST_FIELD = cython.declare(index, 2000)
MOST_SIGNATURES = cython.declare(index, 4)
# Decoding takes up to 150 ns a byte. The subject has as much again to itself.
ENCODED_BYTES = cython.declare(index, 20_000)
_SENDERS_FIELDS = frozenset((b"from", b"subject", b"date", b"message-id", b"dkim-signature"))
# How the text was encoded is no part of what it says, and relays change it.
_ENCODING_FIELDS = (
    b"mime-version",
    b"content-type",
    b"content-transfer-encoding",
    b"x-mime-autoconverted",
)


@cython.cfunc
def _is_encoded(value: bytes) -> cython.bint:
    data: const_u8p = value
    found: cython.bint = False
    at: index
    for at in range(len(value)):
        found |= (data[at] > 127) | (data[at] == 27) | ((data[at] == 61) & (data[at + 1] == 63))
    return found


@cython.cfunc
def _shortened(value: bytes, size: index) -> bytes:
    """White space and invisible characters take none of the room."""
    if len(value) <= LONGEST_FIELD:
        return value
    return b" ".join(without_filler(as_utf8(value))[: 64 * size].split(None, size))[:size]


class Reading:
    """The header: `fields` has the first of each name, but not the subject or Received. `hops` has
    the Received fields of the sender's side. `author`, `reply_to` and `signatures` are undecoded.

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
        fields, start = split_message(message)
        self._sort_fields(fields)
        self._decode_fields()
        work: Work = Work()
        root = message_part(message, fields, start)
        structure = Structure(root, work)
        body = Body(root, work, runs)
        self.texts, self.attached, self.unseen = body.texts
        links: Links = body.links
        self.links = links.targets
        self.link_hosts = links.hosts
        self.tags = body.tags
        self.traits: list[bytes] = structure.faults[:1] + body.traits
        if links.misleads:
            self.traits.append(b"a link's text names another site")
        self.hiding = body.hiding
        self.attachments = body.attachments
        self.hidden = body.hidden
        self.markup_size: index = body.markup_size

    def authentication(self) -> Authentication:
        """What the last receiver's checks found. Each call reads the header for it."""
        return Authentication(self._message)

    def _sort_fields(self, fields: list[tuple[bytes, bytes]]) -> None:
        self.fields: dict[bytes, bytes] = {}
        self.signatures: list[bytes] = []
        received: list[bytes] = []
        on_top: index = -1
        name: bytes
        value: bytes
        for name, value in fields:
            value = _shortened(value, ENCODED_BYTES if name == b"subject" else LONGEST_FIELD)
            if name == b"received":
                received.append(value)
                continue
            if name == b"dkim-signature" and len(self.signatures) < MOST_SIGNATURES:
                self.signatures.append(value)
            self.fields.setdefault(name, value)
            if on_top < 0 and name in _SENDERS_FIELDS:
                on_top = len(received)
        self.author = self.fields.get(b"from", b"")
        self.reply_to = self.fields.get(b"reply-to", b"")
        recipients = self.fields.get(b"to", b"")
        self.hops = senders_hops(received, len(received) if on_top < 0 else on_top, recipients)

    def _decode_fields(self) -> None:
        fields = self.fields
        for name in _ENCODING_FIELDS:
            fields.pop(name, None)
        subject: bytes = fields.pop(b"subject", b"")
        if _is_encoded(subject):
            subject = without_filler(field_text(subject))
        self.subject = without_verdict_tags(subject[:LONGEST_FIELD])
        room: index = ENCODED_BYTES
        value: bytes
        for name, value in fields.items():
            if _is_encoded(value) and (room > 0 or name == b"from"):
                room -= len(value)
                fields[name] = field_text(value)
        if b"message-id" in fields:
            fields[b"message-id"] = without_cache_id(fields[b"message-id"])


def labelled_runs(message: bytes) -> list[tuple[str, str]]:
    """The message's text in order, each run with "shown", "hidden" or "alternative".

    The last is for a part that readers pass over, such as the plain text beside a page.
    """
    runs: list[tuple[bytes, str]] = []
    Reading(message, runs)
    return [(text.decode(errors="replace"), label) for text, label in runs]


def text_runs(message: bytes) -> list[tuple[str, bool]]:
    """The message's text in order, each run with whether it is hidden from the reader."""
    return [(text, label != "shown") for text, label in labelled_runs(message)]
