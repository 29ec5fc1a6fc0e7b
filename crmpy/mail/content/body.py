"""Reading each part of a message as shown, attached or unseen."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.content.links import Links
from cython.cimports.crmpy.mail.mime.parts import Part
from cython.cimports.crmpy.mail.text import without_filler
from cython.cimports.crmpy.mail.work import Work
from cython.cimports.crmpy.native import index

from crmpy.mail.content.banners import without_banner
from crmpy.mail.mime.alternatives import shown_child
from crmpy.mail.mime.charsets import as_utf8, field_text
from crmpy.mail.mime.parts import (
    CALENDAR,
    CONTAINERS,
    ENRICHED,
    HTML,
    MESSAGE,
    PLAIN,
    SVG,
    file_part,
)
from crmpy.mail.mime.texts import text_of
from crmpy.mail.mime.transfer import decoded, find_uuencoded, from_uuencoding, skimmed

SHOWN = cython.declare(index, 0)
ATTACHED = cython.declare(index, 1)
UNSEEN = cython.declare(index, 2)
# Postfix's usual limit on a whole message. Text beyond this is not read at all.
MOST_TEXT = cython.declare(index, 10_240_000)
MOST_PAGES_TAGGED = cython.declare(index, 3)
# A gateway marks only the first texts, and reading a banner can take 0.2 ms.
MOST_BANNERS = cython.declare(index, 16)
MOST_UUENCODED = cython.declare(index, 5)
LONGEST_SUBJECT = cython.declare(index, 1000)
LONGEST_HIDDEN = cython.declare(index, 400)
MOST_PROPERTIES = cython.declare(index, 300)
PAST_THE_LIMIT = b"past the limit of work"
_PAGES = frozenset((HTML, SVG))
_MARKED_UP = frozenset((*_PAGES, *ENRICHED, b"text/x-amp-html", b"text/watch-html"))
_SHOWN_AT_ONCE = frozenset((PLAIN, HTML, CALENDAR, MESSAGE, *ENRICHED))
# In bytes. Hidden text under a line is a preview; over a page, it is longer than most messages.
_A_LINE, _A_PAGE = 200, 1500


@cython.final
@cython.cclass
class Body:
    """See Reading for what each list holds. `runs` is filled only if it is given."""

    texts = cython.declare(tuple, visibility="readonly")
    links = cython.declare(Links, visibility="readonly")
    tags = cython.declare(list, visibility="readonly")
    traits = cython.declare(list, visibility="readonly")
    hiding = cython.declare(list, visibility="readonly")
    attachments = cython.declare(list, visibility="readonly")
    hidden = cython.declare(bytes, visibility="readonly")
    markup_size = cython.declare(index, visibility="readonly")
    _runs: list[tuple[bytes, str]] | None
    _work: Work
    _waiting: tuple[list[Part], ...]
    # Containers among the shown parts. They are opened last, since they often repeat the text.
    _containers: list[Part] | None
    _has_unpacked: cython.bint
    _room: index
    _hidden_size: index
    _leaves: index
    _texts_read: index

    def __init__(self, root: Part, work: Work, runs: list[tuple[bytes, str]] | None) -> None:
        self.texts = ([], [], [])
        self.links = Links()
        self.tags, self.traits, self.hiding, self.attachments = [], [], [], []
        self.hidden = b""
        self._runs = runs
        self._work = work
        self._room = MOST_TEXT
        self._waiting = ([], [], [])
        self._containers = []
        self._sort(root, SHOWN)
        self._waiting[SHOWN].extend(self._containers)
        self._containers = None
        # What is shown comes first, so that nothing else can use up the work that it needs.
        visibility: index
        for visibility in range(SHOWN, UNSEEN + 1):
            for part in self._waiting[visibility]:
                self._read(
                    part, SHOWN if visibility == ATTACHED and self._is_alone(part) else visibility
                )
        if self._hidden_size:
            self._weigh_hidden()

    @cython.cfunc
    def _is_alone(self, part: Part) -> cython.bint:
        """A message's only part is shown. A container's parts would come too late for that."""
        return self._leaves == 1 and part.opens_as not in CONTAINERS

    @cython.cfunc
    def _sort(self, part: Part, visibility: index) -> None:
        is_multipart: cython.bint = part.opens_as.startswith(b"multipart/")
        waiting: list[Part] | None = None
        if visibility == SHOWN and not is_multipart:
            waiting = self._containers if part.opens_as in CONTAINERS else None
            visibility = (
                ATTACHED
                if part.is_attachment or part.opens_as not in _SHOWN_AT_ONCE
                else visibility
            )
        if visibility == SHOWN:
            self.traits.append(part.media_type)
        elif visibility == ATTACHED or part.name:
            self.attachments.append(b" ".join((part.name, part.media_type)).lstrip())
        else:
            self.hiding.append(b"unshown " + part.media_type)
        if visibility == SHOWN and part.name:
            self.attachments.append(part.name)
        if not is_multipart:
            self._leaves += part.opens_as != MESSAGE
            (self._waiting[visibility] if waiting is None else waiting).append(part)
        if part.preamble[1] > part.preamble[0] or part.epilogue[1] > part.epilogue[0]:
            self._waiting[UNSEEN].append(part if is_multipart else _as_margin(part))
        chosen = shown_child(part) if part.children and is_multipart else None
        child: Part
        for child in part.children:
            is_beside: cython.bint = part.opens_as == b"multipart/alternative" and (
                child.is_attachment or child.opens_as == CALENDAR
            )
            self._sort(
                child, visibility if chosen is None or child is chosen or is_beside else UNSEEN
            )

    @cython.cfunc
    def _read(self, part: Part, visibility: index) -> None:
        if part.opens_as.startswith(b"multipart/"):
            self._read_margins(part)
        elif part.opens_as == MESSAGE:
            for child in part.children:
                subject = field_text(child.fields.get(b"subject", b"")[:LONGEST_SUBJECT])
                self._add(without_filler(subject), visibility, False)
        elif part.opens_as in CONTAINERS:
            self._unpack(part, visibility)
        elif part.opens_as.startswith(b"text/") or part.opens_as == SVG:
            end: index = min(part.end, part.start + self._room)
            self._room -= end - part.start
            content: bytes = part.source[part.start : end]
            if part.encoding:
                content, is_broken = decoded(content, part.encoding)
                if is_broken:
                    self.traits.append(b"broken base64")
            self._work.spend(prices.TEXT_PART)
            if part.opens_as == CALENDAR:
                self._work.spend(prices.CALENDAR_LINE * min(content.count(b"\n"), MOST_PROPERTIES))
            if self._work.is_spent():
                self._note(PAST_THE_LIMIT)
            self._read_text(part, content, UNSEEN if self._work.is_spent() else visibility)

    @cython.cfunc
    def _unpack(self, container: Part, visibility: index) -> None:
        """Its text is the message's own only if there is no other, as few readers show it."""
        from crmpy.mail.containers.unpacking import unpacked

        # The first is one pass over the message, but one inside another is not.
        price: index = prices.DECODED_CONTAINER_BYTE if self._has_unpacked else 0
        self._has_unpacked = True
        size: index = self._work.share(price) if price else MOST_TEXT
        content: bytes = container.source[
            container.start : min(container.end, container.start + size)
        ]
        if self._work.spend(prices.PART + price * len(content)):
            content = decoded(content, container.encoding)[0]
            visibility = ATTACHED if visibility == SHOWN and any(self.texts[SHOWN]) else visibility
            for part in unpacked(container.opens_as, content, self._work):
                self._sort(part, visibility)
        if self._work.is_spent():
            self._note(PAST_THE_LIMIT)

    @cython.cfunc
    def _read_margins(self, part: Part) -> None:
        """What lies before the first part and after the last, which no reader shows."""
        for start, end in part.preamble, part.epilogue:
            margin = part.inner[start : min(end, start + self._room)].strip()
            self._room -= len(margin)
            is_notice = len(margin) < _A_PAGE // 3 and margin.lower().find(b"mime") >= 0
            if margin and not is_notice:
                self._add(without_filler(as_utf8(skimmed(margin))), UNSEEN, True)
                self._note(PAST_THE_LIMIT if part.is_cut else b"text outside the parts")

    @cython.cfunc
    def _read_text(self, part: Part, content: bytes, visibility: index) -> None:
        if part.opens_as == PLAIN and not part.name:
            content = self._without_files(content, visibility)
        is_skipped: cython.bint = part.opens_as == CALENDAR and self._work.is_spent()
        text: bytes = as_utf8(content) if is_skipped else text_of(part, content)
        if part.opens_as in _PAGES and visibility != UNSEEN:
            self._read_page(text, visibility)
            return
        if part.opens_as in _MARKED_UP:
            from crmpy.mail.html.tokens import plain_text

            text = plain_text(text)
        text = without_filler(text)
        if visibility != UNSEEN:
            text = self.links.add_text(self._without_banner(text))
        self._add(text, visibility, False)

    @cython.cfunc
    def _without_banner(self, text: bytes) -> bytes:
        self._texts_read += 1
        return without_banner(text) if self._texts_read <= MOST_BANNERS else text

    @cython.cfunc
    def _without_files(self, content: bytes, visibility: index) -> bytes:
        """Readers offer what is uuencoded in a text as an attachment."""
        start: index = 0
        for _ in range(MOST_UUENCODED):
            start = find_uuencoded(content, start)
            if start < 0:
                break
            name, data, end = from_uuencoding(content, start)
            if not data:
                start += 1
                continue
            content = content[:start] + content[end:]
            self._sort(file_part(data, as_utf8(name[:LONGEST_SUBJECT])), max(visibility, ATTACHED))
            self._leaves -= not content.strip()
        return content

    @cython.cfunc
    def _read_page(self, source: bytes, visibility: index) -> None:
        from crmpy.mail.content.page import RenderedPage

        page = RenderedPage(source, self._work)
        transcript = page.transcript
        if self._runs is not None:
            self._runs += [*transcript.runs(), (b"\n\n", "shown")]
        self.texts[visibility].append(self._without_banner(transcript.visible()))
        if unseen := transcript.unseen():
            self.texts[UNSEEN].append(unseen)
        self.links.add_page(page.links)
        if len(self.tags) < MOST_PAGES_TAGGED:
            self.tags.append(page.tags)
        self.markup_size += page.markup_size if visibility == SHOWN else 0
        for way, size in transcript.hiding().items():
            self._note(b"hidden: " + way)
            self._hidden_size += size
        self.hidden = self.hidden or transcript.first_hidden()[:LONGEST_HIDDEN]
        if transcript.is_partial():
            self._note(PAST_THE_LIMIT)
        if page.has_script:
            self._note(b"a script" if visibility == SHOWN else b"a script in an attachment")

    @cython.cfunc
    def _add(self, text: bytes, visibility: index, is_margin: cython.bint) -> None:
        if text:
            self.texts[visibility].append(text)
            if self._runs is not None:
                is_hidden = is_margin or self._work.is_spent()
                label = (
                    "shown" if visibility != UNSEEN else "hidden" if is_hidden else "alternative"
                )
                self._runs.append((text + b"\n\n", label))

    @cython.cfunc
    def _note(self, trait: bytes) -> None:
        if trait not in self.hiding:
            self.hiding.append(trait)

    @cython.cfunc
    def _weigh_hidden(self) -> None:
        size: index = self._hidden_size
        self._note(b"hidden text")
        if size >= _A_LINE:
            self._note(b"hidden: pages" if size >= _A_PAGE else b"hidden: a paragraph")
        if size > sum([len(text) for text in self.texts[SHOWN]]):
            self._note(b"hidden: more than is shown")


@cython.cfunc
def _as_margin(message: Part) -> Part:
    """An attached message that was too deep to parse, as a multipart with only an epilogue."""
    holder: Part = Part(message.inner, 0, 0, 0, {b"content-type": b"multipart/mixed"})
    holder.epilogue, holder.is_cut = message.epilogue, True
    return holder
