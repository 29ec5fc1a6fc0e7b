"""What the ledger keeps of a large message reads as the message did."""

import pytest

from crmpy.mail.content.reading import Reading
from crmpy.mail.identity.abridge import LONGEST, VERBATIM, abridge
from tests.mail.content.test_reading import FILLERS, PITCH, WORDS, alternative
from tests.mail.mime import attachment, multipart, page, part, split

BULK = "<td style='{}'>é w<img src=//a.example/b></td>".format("color:#111;" * 100)
TRICKY = (
    f"<i class=late>early</i><b style=color:#fff><table><tr>{BULK * 400}</table>white</b>"
    f"<blockquote>quoted</blockquote><a href='https://prize.example/?a&amp;b'>{PITCH}</a>"
    "<style>.late{display:none}</style>"
)


def checked(message):
    short = abridge(message)
    assert len(short) <= LONGEST < len(message)
    assert short[:VERBATIM] == message[:VERBATIM]
    assert abridge(short) == short
    return Reading(short)


def assert_reads_alike(message):
    kept, whole = checked(message), Reading(message)
    assert split(kept.texts) == split(whole.texts)
    assert split(kept.attached) == split(whole.attached)
    assert set(split(kept.unseen)) >= set(split(whole.unseen))
    assert (kept.subject, kept.author) == (whole.subject, whole.author)
    assert (kept.link_hosts, kept.attachments) == (whole.link_hosts, whole.attachments)
    assert kept.traits == whole.traits


@pytest.mark.parametrize("filler", sorted(set(FILLERS) - {"meta", "an alternative"}))
def test_no_filler_pushes_the_text_out(filler):
    assert split(checked(FILLERS[filler]()).texts) == WORDS


@pytest.mark.parametrize("encoding", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize("shift", range(0, 1200, 171))
def test_a_page_reads_alike_wherever_it_is_cut(encoding, shift):
    assert_reads_alike(b"X-Shift: %b\n" % (b"x" * shift) + page(TRICKY, encoding))


@pytest.mark.parametrize("charset", ["utf-16", "gbk", "iso-2022-jp"])
def test_in_any_charset(charset):
    html = TRICKY.replace("é", "日本").encode(charset)
    assert_reads_alike(part(html, f"text/html; charset={charset}", "base64"))


@pytest.mark.parametrize("encoding", ["8bit", "base64"])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_parts_of_every_kind_read_alike(encoding, ending):
    inner = b"Subject: inner\n" + page(TRICKY)
    message = multipart(
        alternative(part(b"padding " * 50_000), page(TRICKY)),
        attachment(bytes(500_000), "a.zip"),
        attachment(TRICKY.encode(), "a.html"),
        attachment(inner, "a.eml"),
        encoding=encoding,
    )
    assert_reads_alike(message.replace(b"\n", ending))


def test_the_cut_may_fall_anywhere_in_the_structure():
    small = alternative(part(b"padding"), page(f"<p>{PITCH}", "base64"))
    tail = attachment(bytes(200_000), "a.zip")
    for shift in range(0, len(small) + 200, 3):
        first = part(b"x" * (VERBATIM - 150 - shift), "image/png")
        assert_reads_alike(multipart(first, small, tail))


@pytest.mark.parametrize("letters", range(4))
def test_blank_lines_in_base64_at_the_cut_push_nothing_out(letters):
    header, _, body = page(PITCH, "base64").partition(b"\n\n")
    assert_reads_alike(b"%b\n\n%b%b%b" % (header, body[:letters], b"\n" * 300_000, body[letters:]))


def test_stray_utf8_bytes_at_the_cut_push_nothing_out():
    message = part(b"\x80" * 300_000 + b" last", "text/plain; charset=utf-8")
    assert split(checked(message).texts)[-1] == "last"


def test_key_fields_outlast_a_huge_header():
    crowd = b"".join(b"X-%d: %b\n" % (number, b"a" * 1000) for number in range(300))
    assert_reads_alike(crowd + b"From: a@b.example\nSubject: prize\n" + page(PITCH, "base64"))


def test_a_text_that_is_too_long_keeps_both_ends():
    words = split(checked(part(b"first " + b"middle " * 200_000 + b"last")).texts)
    assert (words[0], words[-1]) == ("first", "last")


def test_what_lay_past_the_limit_of_parts_stays_unseen():
    reading = checked(multipart(*[part(b"")] * 5000, page(PITCH * 2, "base64")))
    assert reading.texts == []
    assert "prize," in split(reading.unseen)
