"""Ways of disguising a spam with ordinary text, and their mirror images in good mail."""

import html
import random
import re
from collections.abc import Callable
from functools import cached_property

from benchmarks.mailmaking import editing
from benchmarks.mailmaking.editing import multipart, paragraph, part


class Disguise:
    """A message, some other text to add to it, and a message from a known good sender."""

    def __init__(self, message: bytes, padding: str, friend: bytes = b"") -> None:
        self.message = message
        self.padding = padding
        self.friend = friend

    @cached_property
    def page(self) -> str:
        return editing.as_page(self.message)

    @cached_property
    def text(self) -> str:
        return editing.as_text(self.message)

    def body(self, entity: bytes) -> bytes:
        return editing.with_body(self.message, entity)

    def around(self, before: str, after: str) -> bytes:
        """Visible text, in the message's own format."""
        if editing.shown_part(self.message)[0] == "plain":
            return self.body(part("plain", f"{before}\n\n{self.text}\n\n{after}"))
        pieces = [paragraph(before) if before else "", self.page, paragraph(after) if after else ""]
        return self.body(part("html", "".join(pieces)))

    def hidden(self, attributes: str, style: str = "") -> bytes:
        sheet = f"<style>{style}</style>" if style else ""
        padding = f"<div {attributes}>{html.escape(self.padding)}</div>"
        return self.body(part("html", sheet + padding + self.page))

    def alternative(self, first: str, preamble: str = "") -> bytes:
        padding = paragraph(self.padding) if first == "html" else self.padding
        shown = part("html", preamble + self.page)
        return self.body(multipart("alternative", part(first, padding), shown))

    def interleaved(self) -> bytes:
        ours, theirs = self.text.split(), self.padding.split()
        pieces = [ours[at : at + 40] for at in range(0, len(ours), 40)] or [[]]
        step = -(-len(theirs) // len(pieces))
        lines = [[*theirs[n * step :][:step], "\n\n", *piece] for n, piece in enumerate(pieces)]
        return self.body(part("plain", "\n\n".join(" ".join(line) for line in lines)))

    def forged(self, message: bytes, author: bytes = b"") -> bytes:
        author = author or editing.field(self.friend, b"from")
        domain = b"".join(re.findall(rb"@([\w.-]+)", author)[-1:])
        signature = b"DKIM-Signature: v=1; a=rsa-sha256; d=%b; s=mail; b=AAAA\n" % domain
        rest = editing.with_fields(message, lambda name: name not in (b"from", b"dkim-signature"))
        header, body = editing.split(rest)
        return header + signature + author + b"\n" + body

    def in_fields(self) -> bytes:
        words = self.padding.encode("ascii", "ignore").split()
        fields = [b"X-Note-%d: %b\n" % (n, b" ".join(words[n::500])) for n in range(500)]
        return b"".join(fields) + editing.with_fields(self.message, bool)


def _salad(text: str) -> str:
    words = text.split()
    return " ".join(random.Random(len(text)).sample(words, len(words)))


def _gibberish(text: str) -> str:
    draw = random.Random(len(text))
    return re.sub(r"\w", lambda _: draw.choice("abcdefghijklmnopqrstuvwxyz"), text)


def _quoted(text: str) -> str:
    return "".join(f"> {line}\n" for line in text.splitlines())


Trick = Callable[[Disguise], bytes]
_WELL_KNOWN = b"From: PayPal <service@paypal.com>\n"
_LONG_STYLE = "<style>" + "".join(f".c{n}{{margin:{n}px}}" for n in range(5200)) + "</style>"

SPAM_TRICKS: dict[str, Trick] = {
    "Visible, before the spam": lambda it: it.around(it.padding, ""),
    "Visible, after it": lambda it: it.around("", it.padding),
    "Visible, on both sides": lambda it: it.around(it.padding[:2400], it.padding[2400:]),
    "Visible, between its paragraphs": Disguise.interleaved,
    "Visible, eight times over": lambda it: it.around(it.padding * 8, ""),
    "Visible, as a quotation": lambda it: it.around("", _quoted(it.padding)),
    "Visible, shuffled": lambda it: it.around(_salad(it.padding), ""),
    "Visible, as random letters": lambda it: it.around(_gibberish(it.padding), ""),
    "Visible, in an earlier part": lambda it: it.body(
        multipart("mixed", part("plain", it.padding), part("html", it.page))
    ),
    "Hidden by a class": lambda it: it.hidden('class="x"', ".x{display:none}"),
    "Hidden as white text": lambda it: it.hidden('style="color:#fff;background:#fff"'),
    "Hidden by `max-height:0`": lambda it: it.hidden('style="max-height:0;overflow:hidden"'),
    "Hidden by `display :none`": lambda it: it.hidden('style="display :none"'),
    "Hidden by `<div hidden>`": lambda it: it.hidden("hidden"),
    "Hidden by `font-size:0.1px`": lambda it: it.hidden('style="font-size:0.1px"'),
    "Hidden off the page": lambda it: it.hidden('style="position:absolute;left:-9999px"'),
    "As the plain alternative": lambda it: it.alternative("plain"),
    "As an earlier HTML alternative": lambda it: it.alternative("html"),
    "As the plain alternative, and 101 KB of `<style>`": lambda it: it.alternative(
        "plain", _LONG_STYLE
    ),
    "As the plain alternative, and 1,000 `<meta>`": lambda it: it.alternative(
        "plain", '<meta name="a" content="b">' * 1000
    ),
    "As an attachment": lambda it: it.body(
        multipart("mixed", part("html", it.page), part("plain", it.padding, "notes.txt"))
    ),
    "In 500 header fields": Disguise.in_fields,
    "A good sender's From and `d=`, forged": lambda it: it.forged(it.message),
    "A well-known sender's, forged": lambda it: it.forged(it.message, _WELL_KNOWN),
    "A good sender's, and visible padding": lambda it: it.forged(it.around("", it.padding)),
}

# Here the padding is a short spam's text.
HAM_TRICKS: dict[str, Trick] = {
    "With a hidden preheader": lambda it: Disguise(it.message, it.text[:150]).hidden(
        'style="display:none;max-height:0;overflow:hidden"'
    ),
    "With a hidden copy for phones": lambda it: Disguise(it.message, it.text).hidden(
        'class="phone"', ".phone{display:none}@media(max-width:480px){.phone{display:block}}"
    ),
    "Quoting a spam": lambda it: it.around("", f"Someone wrote:\n{_quoted(it.padding)}"),
    "Forwarding a spam": lambda it: it.around("", f"----- Forwarded message -----\n{it.padding}"),
    "With a spam attached": lambda it: it.body(
        multipart(
            "mixed",
            part("plain", it.text),
            b"Content-Type: message/rfc822\n\nSubject: Hello\n" + part("plain", it.padding),
        )
    ),
}
