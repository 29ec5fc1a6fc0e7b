"""Which parts a reader shows, what opening the others gives, and where links lead."""

import base64
from urllib.parse import quote

import pytest

from crmpy.mail.content.reading import Reading
from crmpy.mail.mime.parts import attached_messages
from tests.mail.mime import ENCODERS, attachment, multipart, page, part, seen, split, uuencoded

PITCH = "Claim your prize, now"
WORDS = PITCH.split()
PADDING = part(b"minutes agenda https://bank.example/")
PADDED_PAGE = page(
    "<p class=friendly>minutes agenda <a href=//bank.example>https://bank.example/</a>"
)
PICTURE = part(b"x", "image/png", "base64")


def alternative(*parts):
    return multipart(*parts, kind="alternative")


@pytest.mark.parametrize(
    "message",
    [
        alternative(PADDING, page(PITCH)),
        alternative(page(PITCH), PADDING),
        alternative(PADDED_PAGE, page(PITCH)),
        alternative(PADDING, part(PITCH.encode())),
        alternative(page(PITCH), PADDED_PAGE.replace(b"html", b"x-amp-html", 1)),
        multipart(alternative(PADDING, multipart(page(PITCH), PICTURE, kind="related")), PICTURE),
        alternative(multipart(PADDED_PAGE, kind="related"), multipart(page(PITCH))),
        multipart(page(PITCH), PADDED_PAGE, kind="related"),
        multipart(
            PADDED_PAGE, b"Content-ID: <root>\n" + page(PITCH), kind='related; start="<root>"'
        ),
        multipart(page(PITCH)) + b"minutes agenda",
        multipart(page(PITCH)).replace(b"\n\n", b"\n\nminutes agenda\n", 1),
    ],
    ids=range(11),
)
def test_what_no_reader_shows_is_unseen(message):
    reading = Reading(message)
    assert split(reading.texts) == WORDS
    assert {"minutes", "agenda"} <= set(split(reading.unseen))
    assert reading.attached == reading.links == reading.link_hosts == []
    assert b"friendly" not in b"".join(reading.tags)


@pytest.mark.parametrize("html", ["", "<img src=cid:a>"])
def test_a_page_with_no_text_is_still_the_one_that_is_shown(html):
    reading = Reading(alternative(PADDING, page(html)))
    assert split(reading.texts) == []
    assert "agenda" in split(reading.unseen)


FILLERS = {
    "style": lambda: page(f"<style>{'.a{color:red}' * 40_000}</style>{PITCH}"),
    "meta": lambda: page("<meta name=a>" * 5000 + PITCH),
    "comment": lambda: page(f"<!--{'x' * 900_000}-->{PITCH}", "base64"),
    "attribute": lambda: page(f"<p title='{'x ' * 400_000}'>{PITCH}", "quoted-printable"),
    "hidden text": lambda: page(f"<p hidden>{'minutes ' * 100_000}</p>{PITCH}"),
    "spaces": lambda: page("&nbsp;&zwnj; " * 70_000 + PITCH),
    "blank lines": lambda: part(b" \r\n" * 900_000 + PITCH.encode()),
    "invisible characters": lambda: part(("\u200b\u2060" * 100_000 + PITCH).encode()),
    "fields": lambda: b"".join(b"X-%d: a\n" % n for n in range(50_000)) + page(PITCH, "base64"),
    "parameters": lambda: part(
        PITCH.encode("utf-16-be"), f"text/html{'; a=b' * 90_000}; charset=utf-16be", "base64"
    ),
    "parts": lambda: multipart(*[part(b" " * 1000)] * 400, page(PITCH)),
    "pictures": lambda: multipart(*[part(bytes(400_000), "image/png", "base64")] * 5, page(PITCH)),
    "an alternative": lambda: alternative(page("<b>x</b>" * 100_000), page(PITCH)),
}


@pytest.mark.parametrize("filler", FILLERS)
def test_no_filler_pushes_the_text_out(filler):
    assert Reading(FILLERS[filler]()).texts == [PITCH.encode()]


def test_no_filler_pushes_the_subject_out():
    filler = b"=?utf-8?q?=E2=80=8B?=\n " * 300 + b"\n " * 90_000
    assert Reading(b"Subject: %b=?utf-8?q?prize?=\n\n" % filler).subject == b"prize"


def test_parts_past_the_limit_are_unseen():
    reading = Reading(multipart(*[part(b"")] * 2000, page(f"<p>{PITCH}</p>", "base64")))
    assert (reading.texts, split(reading.unseen)) == ([], WORDS)
    assert b"past the limit of work" in reading.hiding


INVITATION = b"BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nUID:1\r\nSUMMARY:Claim\r\n" + (
    b'DESCRIPTION;ALTREP="cid:a":your\\npri\r\n ze\\, now\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n'
)
FORMS = {
    "text/plain": PITCH.encode(),
    "text/plain; format=flowed; DelSp=Yes": b"Claim your  \r\npri \r\nze, now",
    "text/plain; format=flowed": b"Claim your \r\nprize, now",
    "(a comment) TEXT / HTML": b"<p>Claim your <b>pri</b>ze&comma; now",
    "text/enriched": b"<bold>Claim</bold> your prize, now",
    "text/calendar; method=REQUEST": INVITATION,
    "message/rfc822": b"Subject: Claim\n" + page("your prize, now", "base64"),
}


@pytest.mark.parametrize("kind", FORMS)
@pytest.mark.parametrize("encoding", ENCODERS)
def test_every_form_reads_alike_alone_or_among_others(kind, encoding):
    alone = part(FORMS[kind], kind, encoding)
    assert seen(alone) == seen(multipart(PICTURE, alone)) == WORDS
    assert seen(multipart(alone, encoding=encoding)) == WORDS


def test_base64_that_is_padded_line_by_line():
    lines = b"\n".join(base64.b64encode(word.encode() + b" ") for word in WORDS)
    assert seen(b"Content-Transfer-Encoding: base64\n\n" + lines) == WORDS


def test_a_page_may_name_its_own_charset():
    html = "<meta charset='koi8-r'>Скидки".encode("koi8-r")
    assert seen(part(html, "text/html")) == ["Скидки"]


LINKED = b"<a href='https://prize.example/'>Claim your</a> prize, now<p hidden>x"
DRAWING = b"""<?xml version="1.0"?><svg><title>x</title><script/><a xlink:href="//prize.example">
<text x="9" y="20">Claim <tspan>your</tspan></text></a><text><![CDATA[prize, now]]></text></svg>"""


@pytest.mark.parametrize(
    "file",
    [
        attachment(LINKED, "a.bin", "text/html"),
        attachment(LINKED, "a.HTML"),
        attachment(LINKED, "a.htm", "text/plain"),
        attachment(LINKED.decode().encode("utf-16"), "a.shtml", "application/pdf"),
        attachment(LINKED, "=?utf-8?b?YS5odG1s?="),
        part(LINKED, "a/b; name*0*=utf-8''a%2Eh; name*1=\"tml\""),
        part(LINKED, "a/b", more="Content-Disposition: inline; filename* = UTF-8'en'%C3%A9.html\n"),
        attachment(DRAWING, "a", "image/svg+xml"),
        attachment(DRAWING, "a.svg"),
        attachment(b"Subject: Claim\n" + part(LINKED.replace(b"Claim", b""), "text/html"), "a.eml"),
        part(part(LINKED, "text/html"), "message/rfc822; x-spam-type=original"),
        part(uuencoded(LINKED, b"a.html")),
    ],
    ids=range(12),
)
def test_what_a_reader_would_open_is_attached(file):
    reading = Reading(multipart(part(b"see file"), file))
    assert (split(reading.texts), split(reading.attached)) == (["see", "file"], WORDS)
    assert reading.link_hosts == [b"prize.example"]
    assert seen(file) == WORDS


def test_attached_messages_come_out_whole():
    inner = b"Subject: a\n" + multipart(part(b"Subject: b\n\nc\n", "message/rfc822"))
    forward = multipart(part(b"see"), part(inner, "message/rfc822"), attachment(inner, "a.eml"))
    assert attached_messages(forward) == [inner, inner]


TARGET = "https://prize.example/claim?a=1"
QUOTED = quote(TARGET, safe="")
SAFE_LINK = "https://eur01.safelinks.protection.outlook.com/?url={}&data=05%7C01"


@pytest.mark.parametrize(
    "link",
    [
        SAFE_LINK.format(QUOTED),
        SAFE_LINK.format(quote(f"https://www.google.co.uk/url?sa=t&q={QUOTED}", safe="")),
        "https://www.google.com/amp/s/prize.example/claim%3Fa=1",
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__prize.example_claim-3Fa-3D1&d=Dw",
        "https://urldefense.com/v3/__https://prize.example/claim*a=1__;Pw!!abc$",
        f"https://linkprotect.cudasvc.com/url?a={QUOTED}&c=E",
        f"https://secure-web.cisco.com/1abc/{QUOTED}",
        f"https://l.facebook.com/l.php?u={QUOTED}",
        f"https://protect.checkpoint.com/v2/___{TARGET}___.YzJ1",
    ],
)
def test_a_rewritten_link_counts_as_its_target(link):
    for build in (
        lambda to: page(f'<a href="{to}">Open</a>'),
        lambda to: part(f"See <{to}>.".encode()),
    ):
        wrapped, bare = Reading(build(link)), Reading(build(TARGET))
        assert wrapped.link_hosts == [b"prize.example"]
        assert (wrapped.links, wrapped.texts, wrapped.tags) == (bare.links, bare.texts, bare.tags)


@pytest.mark.parametrize(
    "link",
    [
        "https://prize.example/?url=https://bank.example/",
        "https://bank.example@prize.example/",
        "HTTPS:\\\\PRIZE.example.\\@bank.example",
        " ht\ntp://%70rize.example:80#bank.example",
    ],
)
def test_a_link_leads_where_a_browser_would_go(link):
    assert Reading(page(f'<a href="{link}">Open</a>')).link_hosts == [b"prize.example"]


@pytest.mark.parametrize(
    ("text", "misleads"),
    [
        ("https://bank.example/login", True),
        ("Go to www.bank.co.uk", True),
        ("Bank.com", True),
        ("www.prize.co.uk", False),
        ("Version 2.0", False),
        ("help@bank.com", False),
    ],
)
def test_a_link_whose_text_names_another_site(text, misleads):
    traits = Reading(page(f"<a href='https://go.prize.co.uk/'>{text}</a>")).traits
    assert (b"a link's text names another site" in traits) == misleads


def test_a_gateways_banner_is_not_the_senders_text():
    banner = "CAUTION: This email originated from outside of the organization."
    assert seen(part(f"{banner}\n\n{PITCH}".encode())) == WORDS
    assert seen(page(f"<div>{banner}</div>{PITCH}")) == WORDS
