"""The rest of a text or a page, in few bytes that read the same after the start that is kept."""

from crmpy.mail.mime.charsets import as_utf8, codec_of
from crmpy.mail.mime.parts import CALENDAR, HTML, SVG, Part
from crmpy.mail.mime.texts import charset_of, text_of
from crmpy.mail.mime.transfer import skimmed
from crmpy.mail.text import both_ends, without_filler
from crmpy.mail.work import Work

# Whether a cut fell in text, a comment, a tag or an element that holds no markup, this ends it.
_BREAK = b"<!--'\"--></script></style></title></textarea></xmp></iframe></noembed></noframes>"
# No rule and no parent's style changes an element that has this.
_PLAINLY = b"all:initial!important;white-space:pre-line!important;background:#fff!important;"
_HIDING_STYLES = {
    b"not displayed": b"display:none",
    b"too small": b"font-size:0",
    b"clipped": b"clip-path:inset(50%)",
    b"off the page": b"margin-left:-9999px",
    b"transparent": b"opacity:0",
    b"the colour of its background": b"color:#fff",
}
_LONGEST_WORD = 200
_LINKS_COUNTED = 40
_MOST_LINKS = 150
_LONGEST_LINK = 1000
_MOST_CONTENT = 10_240_000


class Shortener:
    """Remembers what it has read, as a message may need several tries with smaller shares."""

    def __init__(self) -> None:
        self._rests: dict[Part, tuple[bytes, str, bytes | _PageRest]] = {}
        self._margins: dict[tuple[int, int], bytes] = {}
        self._work = Work()

    def margin(self, source: bytes, start: int, end: int, share: int) -> bytes:
        if (start, end) not in self._margins:
            stretch = source[start : min(end, start + _MOST_CONTENT)]
            self._margins[start, end] = without_filler(as_utf8(skimmed(stretch)))
        return _unlike_a_boundary(both_ends(self._margins[start, end], share))

    def rest(self, part: Part, kept: bytes, share: int) -> bytes:
        """What finishes the last word of `kept`, and then about `share` bytes for the rest."""
        if part not in self._rests:
            self._rests[part] = self._read(part, kept)
        more, codec, rest = self._rests[part]
        if isinstance(rest, _PageRest):
            return more + rest.written(share).decode(errors="replace").encode(
                codec, "xmlcharrefreplace"
            )
        text = b"\n" + _unlike_a_boundary(both_ends(rest, share))
        if part.opens_as == CALENDAR:
            text = b"\nBEGIN:VEVENT\nCOMMENT:" + text.replace(b"\\", b"\\\\").replace(b"\n", b"\\n")
        return more + text.decode(errors="replace").encode(codec, "replace")

    def _read(self, part: Part, kept: bytes) -> "tuple[bytes, str, bytes | _PageRest]":
        content = part.content()[:_MOST_CONTENT]
        codec = codec_of(content, charset_of(part, content))
        end = _end_of_word(content, len(kept), codec) if kept else 0
        more = content[len(kept) : end]
        whole, start = text_of(part, content), text_of(part, content[:end])
        if part.opens_as in (HTML, SVG):
            return more, codec, _PageRest(whole, start, self._work)
        return more, codec, _after(without_filler(whole), without_filler(start))


class _PageRest:
    """What the whole page has, and its start alone has not."""

    def __init__(self, source: bytes, start: bytes, work: Work) -> None:
        from crmpy.mail.content.page import RenderedPage

        whole = RenderedPage(source, work)
        rules = b"".join([b"%b{%b}" % rule for rule in whole.rules()]) if start else b""
        self._rules = rules.replace(b"</", b"<\\/")
        self._closers = b""
        if start:
            names = RenderedPage(start + _BREAK, Work()).unclosed()
            self._closers = _BREAK + b"".join([b"</%b>" % name for name in names])
        kept = RenderedPage(start + self._closers + b"<style>%b</style>" % self._rules, Work())
        self._visible = _after(whole.transcript.visible(), kept.transcript.visible())
        self._unseen = _after(whole.transcript.unseen(), kept.transcript.unseen())
        later = list(whole.links)
        for target, _ in kept.links:
            same = [at for at, link in enumerate(later) if link[0] == target]
            if same:
                del later[same[0]]
        # Only the first links count one by one; of the others, only their hosts.
        self._links = later[:_LINKS_COUNTED] + list(dict(later[_LINKS_COUNTED:]).items())
        hiding = whole.transcript.hiding()
        self._hiding = _HIDING_STYLES[max(hiding, key=hiding.__getitem__)] if hiding else b""

    def written(self, share: int) -> bytes:
        """Visible text has first call on the share."""
        style = b'style="%b"' % _PLAINLY
        links = [
            (b'<img src="%b" %b>' if label is None else b'<a href="%b" %b><img></a>')
            % (_escaped(target[:_LONGEST_LINK]).replace(b'"', b"&quot;"), style)
            for target, label in self._links[: min(_MOST_LINKS, share // _LONGEST_LINK + 1)]
        ]
        visible = _escaped(both_ends(self._visible, share))
        unseen = _escaped(both_ends(self._unseen, max(share - len(visible), share // 4)))
        hidden = b'<crmpy-rest style="%b%b!important">%b</crmpy-rest>' % (
            _PLAINLY,
            self._hiding,
            unseen,
        )
        return b"".join(
            (
                self._closers,
                b"<style>%b</style>" % self._rules[:share] if self._rules else b"",
                b"<crmpy-rest %b>\n%b\n%b</crmpy-rest>" % (style, visible, b"".join(links)),
                b"" if not unseen else hidden if self._hiding else b"<title>%b</title>" % unseen,
            )
        )


def _end_of_word(content: bytes, at: int, codec: str) -> int:
    if codec.startswith(("utf-16", "utf-32")):
        return at + -at % 4
    window = content[at - 1 : at + _LONGEST_WORD]
    # In the double-byte charsets, only a line's end is sure to lie between characters.
    for ending in b"\n", b">", b" ":
        if ending in window:
            return at + window.index(ending)
    for _ in range(3 if codec == "utf-8" else 0):
        at += b"\x80" <= content[at : at + 1] < b"\xc0"
    return at


def _after(whole: bytes, start: bytes) -> bytes:
    """What follows the part that the two have in common."""
    low, high = 0, len(start)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if whole.startswith(start[:middle]) else (low, middle - 1)
    return whole[low:].decode(errors="ignore").encode()


def _unlike_a_boundary(text: bytes) -> bytes:
    return (b"\n" + text).replace(b"\n--", b"\n --")[1:]


def _escaped(text: bytes) -> bytes:
    return _unlike_a_boundary(text.replace(b"&", b"&amp;").replace(b"<", b"&lt;"))
