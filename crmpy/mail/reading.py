"""A message as its reader meets it: fields, subject, text, links and attachments, in UTF-8."""

import cython
from cython.cimports.crmpy.native import const_u8p, index
from cython.cimports.libc.string import memchr

from crmpy.mail.abridge import abridge
from crmpy.mail.charsets import field_text
from crmpy.mail.fields import split_message, with_line_feeds
from crmpy.mail.hops import senders_hops
from crmpy.mail.parts import HTML, Body
from crmpy.mail.tags import without_cache_id, without_verdict_tags

MOST_PAGES = cython.declare(index, 3)
MOST_LINKS = cython.declare(index, 40)
LINKS_WITHIN = cython.declare(index, 20_000)
LONGEST_LINK = cython.declare(index, 200)
LONGEST_FIELD = cython.declare(index, 2000)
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


class Reading:
    """`fields` has the first of each name, but not the subject or Received. `hops` has the
    Received fields of the sender's side. `texts` has the pages first, as a mail reader prefers
    them. `traits` are the parts' types and the faults of structure, and `attachments` are names.
    """

    def __init__(self, message: bytes) -> None:
        message = with_line_feeds(abridge(message))
        fields, start = split_message(message)
        self._sort_fields(fields)
        self._read_body(Body(self.fields, message[start:]))
        self._decode_fields()

    def _sort_fields(self, fields: list[tuple[bytes, bytes]]) -> None:
        self.fields: dict[bytes, bytes] = {}
        self.signatures: list[bytes] = []
        received: list[bytes] = []
        on_top: index = -1
        name: bytes
        value: bytes
        for name, value in fields:
            if len(value) > LONGEST_FIELD:
                value = b" ".join(value[: 4 * LONGEST_FIELD].split())[:LONGEST_FIELD]
            if name == b"received":
                received.append(value)
                continue
            if name == b"dkim-signature" and len(self.signatures) < 4:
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
        for name, value in fields.items():
            if _is_encoded(value):
                fields[name] = field_text(value)
        self.subject = without_verdict_tags(fields.pop(b"subject", b""))
        if b"message-id" in fields:
            fields[b"message-id"] = without_cache_id(fields[b"message-id"])

    def _read_body(self, body: Body) -> None:
        self.traits: list[bytes] = body.faults
        self.attachments: list[bytes] = []
        self.texts: list[bytes] = []
        self.hiding: list[bytes] = []
        self.attached: list[bytes] = []
        self.unseen: list[bytes] = []
        self.links: list[bytes] = []
        self.tags: list[bytes] = []
        self.hidden = b""
        self.markup_size: index = 0
        for part in body.parts:
            self.traits.append(part.media_type)
            if part.name:
                self.attachments.append(part.name)
            if not part.text:
                continue
            if part.media_type != HTML:
                self.texts.append(part.text)
                self._find_links(part.text)
            elif len(self.tags) < MOST_PAGES:
                self._read_page(part.text)
        self.link_hosts = [link[3:].partition(b"/")[0].lower() for link in self.links]

    def _read_page(self, source: bytes) -> None:
        from crmpy.mail.html import Page

        page = Page(source)
        self.texts.insert(len(self.tags), page.visible)
        self.tags.append(page.tags)
        self.markup_size += max(len(source) - len(page.visible), 0)
        self.links += page.links
        if page.hidden:
            self.hiding.append(b"hidden text")
            self.traits.append(b"hidden text")
            self.hidden = page.hidden
            self.unseen.append(page.hidden)

    def _find_links(self, text: bytes) -> None:
        data: const_u8p = text
        size: index = min(len(text), LINKS_WITHIN)
        colon = cython.cast(const_u8p, memchr(data, ord(":"), size))
        while colon and len(self.links) < MOST_LINKS:
            length: index = 1
            # A bytes object ends in a zero, which stops these.
            if colon[1] == ord("/") and colon[2] == ord("/"):
                while colon[length] > 32 and length < LONGEST_LINK:
                    length += 1
                self.links.append(colon[:length])
            colon = cython.cast(const_u8p, memchr(colon + 1, ord(":"), size - (colon + 1 - data)))


def text_runs(message: bytes) -> list[tuple[str, bool]]:
    """The message's text in order, each run with whether it is hidden from the reader."""
    reading = Reading(message)
    shown = [(text, False) for text in reading.texts + reading.attached]
    runs = shown + [(text, True) for text in reading.unseen]
    return [(text.decode(errors="replace") + "\n", hidden) for text, hidden in runs]
