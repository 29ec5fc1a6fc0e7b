"""What is read out of a message. The messages are our own, but for the public MIME test sets."""

import base64
import binascii
import json
import random
from datetime import UTC, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy.engines.fused.view_table import WORDS
from crmpy.engines.fused.views import Extractor
from crmpy.engines.hashing import Scheme
from crmpy.mail.content.reading import Reading
from crmpy.mail.mime.dates import parse_date
from crmpy.mail.mime.parts import parse
from crmpy.mail.mime.texts import text_of
from crmpy.mail.mime.transfer import from_quoted_printable
from tests.mail.mime import multipart, page, part


def extracted(message, labelled=False):
    views = Extractor(Scheme("h64", "mmh3"), numeric=True)
    views.extract(message, labelled)
    return views


def features(message):
    keys = extracted(message).keys
    return list(keys.keys[: keys.count])


def evidence(message):
    labels = extracted(message, labelled=True).keys.labels
    return {(source.decode(), text.decode(errors="replace")) for source, text in labels}


def words(message):
    views = extracted(message, labelled=True)
    labels = views.keys.labels[views.ends[WORDS] : views.ends[WORDS + 1]]
    return [text.decode().lower() for _, text in labels]


SAMPLES = [
    ("Grüße aus Köln, bis später", "iso-8859-1"),
    ("Grüße aus Köln für 5 €", "iso-8859-15"),
    ("Grüße aus Köln", "utf-16"),
    ("Grüße aus Köln", "utf-7"),
    ("Скидки на всё до пятницы", "koi8-r"),
    ("Скидки на всё до пятницы", "windows-1251"),
    ("本日限り 特別価格です", "iso-2022-jp"),
    ("本日限り 特別価格です", "shift_jis"),
    ("免费领取优惠券", "gb2312"),
    ("免費領取優惠券", "big5"),
    ("โปรโมชั่นพิเศษ", "tis-620"),
]


@pytest.mark.parametrize(("text", "charset"), SAMPLES)
@pytest.mark.parametrize("wrap", [bytes, multipart])
def test_the_same_words_give_the_same_features_however_encoded(text, charset, wrap):
    plain = wrap(part(text.encode(), "text/plain; charset=utf-8"))
    assert len(words(plain)) >= 3
    for encoding in "base64", "quoted-printable":
        encoded = part(text.encode(charset), f'text/plain; charset="{charset.upper()}"', encoding)
        assert features(wrap(encoded)) == features(plain)


def test_seven_bit_japanese_is_decoded_and_a_wrong_label_is_survived():
    kind = "text/plain; charset=ISO-2022-JP"
    for charset in "iso-2022-jp", "shift_jis", "utf-8":
        assert words(part("特別価格".encode(charset), kind, "7bit")) == list("特別価格")


def test_encoded_header_words():
    plain = "From: Zoë <z@example.org>\nSubject: prix cassés\n\nhello".encode()
    encoded = (
        b"From: =?iso-8859-1?q?Zo=EB?= <z@example.org>\n"
        b"Subject: =?utf-8?b?cHJpeCBj?=\n =?utf-8?q?ass=C3=A9s?=\n\nhello"
    )
    assert features(encoded) == features(plain)


def test_text_without_spaces_gives_characters_and_their_pairs():
    assert {("text", "免"), ("text", "免 费")} <= evidence("\n免费领取".encode())


@pytest.mark.parametrize(
    "disguise",
    ["ch\u200beap", "che\u00adap", "\u0441h\u0435\u0430p", "ｃｈｅａｐ", "𝐜𝐡𝐞𝐚𝐩", "c\u0336heap"],  # noqa: RUF001
)
def test_a_disguised_word_counts_as_the_word_and_as_a_disguise(disguise):
    message = f"\nbuy {disguise} pills".encode()
    assert words(message) == ["buy", "cheap", "pills"]
    assert ("structure", "disguised letters") in evidence(message)


def test_honest_foreign_words_are_left_alone():
    message = "\nСахар café".encode()  # noqa: RUF001
    assert words(message) == ["сахар", "café"]  # noqa: RUF001
    assert ("structure", "disguised letters") not in evidence(message)


def test_html_is_read_as_it_is_shown():
    html = (
        "<title>unseen</title><style>p {color: red}</style><p>Ch<!-- x --><b>ea</b>p&nbsp;pills"
        "<div>caf&eacute;</div><script>alert(1)</script>"
        '<a href="https://shop.example/buy">here</a>'
    )
    assert words(page(html)) == ["cheap", "pills", "café", "here"]
    assert ("link", "shop.example") in evidence(page(html))


@pytest.mark.parametrize(
    "style", ["display:none", "DISPLAY: None !important", "font-size:0", "visibility:hidden"]
)
def test_hidden_padding_is_evidence_and_not_text(style):
    message = page(f'<p>offer</p><div style="color:red;{style}">minutes <i>agenda</i></div>')
    assert words(message) == ["offer"]
    assert {("hiding", "hidden text"), ("hidden text", "agenda")} <= evidence(message)


def test_hidden_letters_and_empty_tags_do_not_hide_a_word():
    assert words(page("ch<span style='display:none'>x</span>eap " * 50)) == ["cheap"]
    assert words(page("<b></b>" * 5000 + "cheap")) == ["cheap"]


@pytest.mark.parametrize("tag", ["html", "body"])
def test_a_page_that_hides_all_of_itself_is_unseen(tag):
    reading = Reading(page(f'<{tag} style="display:none">cheap pills'))
    assert (reading.texts, reading.unseen) == ([b""], [b"cheap pills"])


def test_text_that_restores_its_size_is_not_hidden():
    message = page('<td style="font-size:0px"><div style="font-size:14px">your receipt</div></td>')
    message = message.replace(b"<td", b"<table><td")
    assert words(message) == ["your", "receipt"]
    assert ("hiding", "hidden text") not in evidence(message)


def test_a_lone_attachment_gives_its_name_and_type():
    kind = 'application/pdf; name="invoice 7.pdf"'
    attachment = part(random.Random(1).randbytes(180_000), kind, "base64")
    for message in attachment, multipart(attachment):
        assert {("attachment", "invoice"), ("attachment", "pdf")} <= evidence(message)
        assert words(message) == []


def test_text_behind_a_large_attachment_is_read():
    attachment = part(random.Random(1).randbytes(3_000_000), "image/png", "base64")
    message = multipart(attachment, part(b"act now"), part(b"", "a/b; name=run.exe"))
    assert words(message) == ["act", "now"]
    assert ("attachment", "exe") in evidence(message)


def test_a_blob_does_not_flood_the_features():
    blob = base64.encodebytes(random.Random(1).randbytes(57 * 500))
    message = b"\nbefore\n" + blob + b"after"
    assert len(words(message)) < 30
    assert {("text", "after"), ("structure", "encoded blob")} <= evidence(message)


def test_text_without_a_header_is_all_body():
    assert words(b"pasted into a form\n\nand more") == [
        "pasted",
        "into",
        "a",
        "form",
        "and",
        "more",
    ]


@pytest.mark.parametrize(
    ("message", "fault"),
    [
        (b"Content-Type: multipart/mixed; boundary=other\n\n--edge\n\nact now", "broken MIME"),
        (multipart(b" no: field\n\nact now"), "broken MIME"),
        (b"Content-Transfer-Encoding: base64\n\nYWN0IG5vdw", "broken base64"),
        (multipart(b"Content-Transfer-Encoding: base64\n\nYWN0IG5vdw"), "broken base64"),
    ],
)
def test_broken_structure_is_evidence_and_the_text_still_counts(message, fault):
    assert {"act", "now"} <= set(words(message))
    assert ("structure", fault) in evidence(message)


SENT = b"""From: Ann <ann@sender.example>
To: bob@site.example
Date: Mon, 4 Jan 2021 09:30:00 +0100
Subject: lunch
Message-ID: <1@sender.example>

Shall we?
From noon I am free.
"""
FIRST_HOP = b"Received: from desk by out.sender.example; Mon, 4 Jan 2021 08:31:00 +0000\n"
DELIVERY = b"""From ann@sender.example Mon Jan  4 09:32:00 2021
Return-Path: <ann@sender.example>
Delivered-To: bob@site.example
Received: from mx.site.example by store.site.example with LMTP; 4 Jan 2021 08:32:00 +0000
Authentication-Results: mx.site.example; spf=pass
Received: from out.sender.example ([192.0.2.1])
\tby mx.site.example (Postfix) with ESMTPS id 4AB; 4 Jan 2021 08:32:00 +0000
"""
VERDICTS = b"X-CRM114-Status: SPAM ( -7.15 )\nX-Spam-Flag: YES\nX-Rspamd-Score: 9\nStatus: RO\n"


@pytest.mark.parametrize("sent", [SENT, FIRST_HOP + SENT])
def test_delivery_and_verdicts_change_no_feature(sent):
    stored = DELIVERY + sent.replace(b"\n\n", b"\n" + VERDICTS + b"\n") + b"\n"
    stored = stored.replace(b"Subject: ", b"Subject: [SPAM] ").replace(b"\nFrom n", b"\n>From n")
    stored = stored.replace(b"<1@sender.example>", b"<1@sender.example> (sfid-1_2)")
    assert features(stored) == features(stored.replace(b"\n", b"\r")) == features(sent)
    assert features(b"\xef\xbb\xbf" + stored.replace(b"\n", b"\r\n")) == features(sent)


def test_real_mail_has_the_same_features_as_a_milter_sees_it(real_mail):
    relayed = [message for message, _ in real_mail[:300] if Reading(message).hops]
    assert len(relayed) > 100
    for message in relayed:
        sent = message.partition(b"\n")[2] if message.startswith(b"From ") else message
        assert features(DELIVERY + sent) == features(sent)


def test_sender_first_hop_and_measurements_are_features():
    assert {
        ("from", "sender.example"),
        ("received", "out.sender"),
        ("measure", "sending hour: about 09:00"),
        ("measure", "delay: about 60 seconds"),
    } <= evidence(FIRST_HOP + SENT)


@given(st.datetimes(), st.integers(0, 10**7))
def test_dates_are_the_right_distance_apart(start, seconds):
    start = start.replace(year=2000 + start.year % 90, day=1, tzinfo=UTC)
    later = (start + timedelta(seconds=seconds)).astimezone(timezone(-timedelta(hours=3.5)))
    first, second = (parse_date(format_datetime(date).encode())[0] for date in (start, later))
    assert second - first == seconds


PIECES = [
    *b"< > </ : :// =? ?= -- --edge \r \t \x1b$B \xff \xe2\x80\x8b \0 , >From".split(b" "),
    *(b" ", b"\n", b"\n\n", b"word", b"x" * 50, b"<div style='font-size:0'>", b"<a href>"),
    *(b"Subject: ", b"Date: 1 Jan ", b"Received: by ", b"Content-Type: ", b"; charset=", b'"'),
    *(b"=?utf-8?b?", b"utf-16", b"Content-Transfer-Encoding: base64\n", b"message/rfc822"),
]
OPENINGS = [b"", page(""), b"Content-Type: multipart/mixed; boundary=edge\n\n--edge\n"]


@given(st.sampled_from(OPENINGS), st.lists(st.sampled_from(PIECES) | st.binary(), max_size=40))
def test_any_bytes_give_labelled_features(opening, pieces):
    keys = extracted(opening + b"".join(pieces), labelled=True).keys
    assert len(keys.labels) == len(set(keys.keys[: keys.count])) == keys.count


def expected_texts(description):
    for inner in description["parts"]:
        body = inner["body"]
        if "Message" in body:
            yield from expected_texts(body["Message"])
        elif not inner["is_encoding_problem"] and (text := body.get("Text") or body.get("Html")):
            yield " ".join(text.split())


def texts_in(inner):
    if inner.media_type.startswith(b"text/"):
        yield text_of(inner, inner.content())
    for child in inner.children:
        yield from texts_in(child)


def test_we_extract_the_text_that_a_mime_library_expects(corpus):
    folder = corpus("mime-tests") / "stalwart"
    checked = 0
    for path in sorted([*folder.glob("rfc/*.eml"), *folder.glob("thirdparty/*.eml")]):
        expected = list(expected_texts(json.loads(path.with_suffix(".json").read_text())))
        for message in (
            (bare := path.read_bytes().replace(b"\r\n", b"\n")),
            bare.replace(b"\n", b"\r\n"),
        ):
            found = " ".join(b" ".join(texts_in(parse(message))).decode().split())
            if b"broken base64" not in Reading(message).traits:
                assert [text for text in expected if text not in found] == [], path.name
                checked += len(expected)
    assert checked > 80


def test_quoted_printable_is_decoded_as_the_standard_library_does():
    draw = random.Random(1)
    for _ in range(3000):
        content = bytes(draw.choices(b"===\r\n 3Dafg_\0\xe9", k=draw.randrange(9)))
        assert from_quoted_printable(content) == binascii.a2b_qp(content)
