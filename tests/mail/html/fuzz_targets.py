"""The readers of MIME, HTML, CSS and links, as functions of arbitrary bytes."""

from crmpy.mail.content.links import unwrapped
from crmpy.mail.content.reading import Reading, labelled_runs
from crmpy.mail.identity.abridge import LONGEST, VERBATIM, abridge
from crmpy.mail.mime.charsets import field_text
from crmpy.mail.mime.parts import attached_messages
from tests.mail.html.generated import misnested_page, styled_page
from tests.mail.mime import attachment, multipart, page, part, uuencoded


def mime(data):
    reading = Reading(data)
    for text in reading.texts + reading.attached + reading.unseen:
        text.decode()
    labelled_runs(data)
    attached_messages(data)
    field_text(data).decode()


def html(data):
    mime(b"Content-Type: text/html\n\n" + data)


def css(data):
    html(b"<style>%b</style><p class=a id=b>c<i style='%b'>d" % (data, data))


def link(data):
    unwrapped(data)
    html(b'<a href="%b">%b</a>' % (data, data))


def abridging(data):
    """The data straddles the cut, and is then repeated past the limit."""
    middle = len(data) // 2
    message = (
        b"X: %b\n" % (b"x" * max(VERBATIM - middle, 0)) + data + data[middle:].ljust(99) * 2700
    )
    short = abridge(message)
    assert len(short) <= LONGEST
    assert short[:VERBATIM] == message[:VERBATIM]


_MIME = multipart(
    multipart(part(uuencoded(b"<p>a", b"a.htm")), page("<p>a&amp;", "base64"), kind="alternative"),
    part(
        b'BEGIN:VEVENT\nSUMMARY;a="b":c\\n\n d',
        "text/calendar; name*0*=utf-8''%41",
        "quoted-printable",
    ),
    attachment(b"Subject: =?big5?b?pKQ=?=\n\nhttps://a.example", "a.eml"),
)
_CSS = b"""@layer a,b;@media (1px<width) and (color){p:not(.x)>i,#b::after{content:"a";--v:#fff;
color:var(--v,red);& i{font:1px/2 a;clip-path:polygon(0 0,1% 0);top:calc(1px*(2 + 3))}}}
@keyframes k{0%{top:0}to{opacity:0}}p{animation:k 1s both}
i{transform:matrix(1,0,0,1,0,0);background:linear-gradient(red,color-mix(in srgb,red 5%,blue))}"""

TARGETS = {
    mime: [_MIME],
    html: [styled_page(1).encode(), misnested_page(1).encode(), b"<svg><text><![CDATA[a]]>&notin;"],
    css: [_CSS],
    link: [
        b"https://urldefense.com/v3/__https://a.example/**Ab*__;Pw!!a$",
        b"https://www.google.com/url?q=https%3A%2F%2Fa.safelinks.protection.outlook.com/?url=//b",
    ],
    abridging: [_MIME, page("<style>p{top:0}</style><p><b>a</b><a href=b>c</a>")],
}
