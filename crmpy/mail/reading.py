"""A message as its reader meets it: fields, subject, text, links and attachments, in UTF-8."""

from crmpy.mail.abridge import abridge
from crmpy.mail.charsets import field_text
from crmpy.mail.fields import split_message
from crmpy.mail.hops import senders_hops
from crmpy.mail.parts import HTML, Body
from crmpy.mail.tags import without_cache_id, without_verdict_tags

MOST_PAGES = 3
_MOST_WRITTEN_LINKS = 60
_LONGEST_FIELD = 2000


class Reading:
    """`fields` leaves out the subject and Received, of which `hops` has those the sender's side
    wrote, earliest first. `texts` has the pages first, as a mail reader prefers them. `traits` are
    (what, text) pairs about the message's structure.
    """

    __slots__ = (
        "attachments",
        "fields",
        "hops",
        "links",
        "markup",
        "markup_size",
        "subject",
        "texts",
        "traits",
    )

    def __init__(self, message: bytes) -> None:
        message = abridge(message)
        fields, start = split_message(message)
        self.subject = b""
        self.fields: dict[bytes, bytes] = {}
        for name, value in fields:
            if name != b"received" and name not in self.fields:
                self.fields[name] = value[:_LONGEST_FIELD]
        self.hops = senders_hops(fields, self.fields)
        self._read_body(Body(self.fields, message[start:]))
        self._decode_fields()

    def _decode_fields(self) -> None:
        fields = self.fields
        subject = without_verdict_tags(fields.pop(b"subject", b""))
        self.subject = without_verdict_tags(field_text(subject))
        if b"message-id" in fields:
            fields[b"message-id"] = without_cache_id(fields[b"message-id"])
        # How the text was encoded is no part of what it says, and relays change it.
        for name in (b"content-type", b"content-transfer-encoding", b"x-mime-autoconverted"):
            fields.pop(name, None)
        for name, value in fields.items():
            if not value.isascii() or b"=?" in value:
                fields[name] = field_text(value)

    def _read_body(self, body: Body) -> None:
        self.traits = [(b"fault", fault) for fault in body.faults]
        self.texts: list[bytes] = []
        self.links: list[bytes] = []
        self.markup: list[bytes] = []
        self.attachments = self.markup_size = 0
        for part in body.parts:
            self.traits.append((b"part", part.media_type))
            if part.name:
                self.attachments += 1
                self.traits.append((b"attachment", part.name))
            if not part.text:
                continue
            if part.media_type != HTML:
                self.texts.append(part.text)
                self.links += _written_links(part.text)
            elif len(self.markup) < MOST_PAGES:
                self._read_page(part.text)

    def _read_page(self, source: bytes) -> None:
        from crmpy.mail.html import Page

        page = Page(source)
        self.texts.insert(len(self.markup), page.visible)
        self.markup.append(page.markup)
        self.markup_size += len(source) - len(page.visible)
        self.links += page.links
        if page.hidden:
            self.traits += [(b"layout", b"hidden text"), (b"hidden", page.hidden)]


def _written_links(text: bytes) -> list[bytes]:
    links: list[bytes] = []
    at = text.find(b"://")
    while at >= 0 and len(links) < _MOST_WRITTEN_LINKS:
        links.append(text[at : at + 100].split(None, 1)[0])
        at = text.find(b"://", at + 3)
    return links
