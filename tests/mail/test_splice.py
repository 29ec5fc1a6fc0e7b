import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy import Verdict
from crmpy.mail import splice

UNSURE = Verdict("unsure", 1.5)
LINE = b"X-CRM114-Status: UNSURE (   1.50  )"

PIECES = [b"\n", b"\r\n", b"\r", b"\0", b" ", b"\t", b":", b"From ", b"Subject: x", b"\xff", b"y"]
FORGERIES = [b"X-CRM114-Status: GOOD", b"x-crm114-notice"]


def texts(pieces):
    return st.lists(st.sampled_from(pieces), max_size=24).map(b"".join)


@given(texts(PIECES) | st.binary())
def test_only_our_line_is_added(message):
    tagged = splice.with_verdict(message, UNSURE)
    assert re.sub(re.escape(LINE) + rb"\r?\n", b"", tagged, count=1) == message
    assert tagged.index(LINE) < splice.header_end(tagged)


@given(texts(PIECES + FORGERIES))
def test_no_forgery_survives_and_the_body_is_untouched(message):
    tagged = splice.with_verdict(message, UNSURE)
    header, *body = re.split(rb"(?m)^\r?\n", tagged, maxsplit=1)
    assert re.findall(rb"(?im)^x-crm114-[^\r\n]*", header) == [LINE]
    assert body == re.split(rb"(?m)^\r?\n", message, maxsplit=1)[1:]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (b"A: 1\n\nbody", b"A: 1\n%s\n\nbody"),
        (b"From me\nA: 1\r\n b\r\n\r\nbody", b"From me\nA: 1\r\n b\r\n%s\r\n\r\nbody"),
        (b"X-CRM114-Status : GOOD\n\tmore\nA: 1\n\n", b"A: 1\n%s\n\n"),
        (b"A: 1\nB: unfinished", b"A: 1\n%s\nB: unfinished"),
        (b"A: 1\nno field here\n\nbody", b"A: 1\n%s\nno field here\n\nbody"),
        (b"just some text\n", b"%s\njust some text\n"),
        (b"A: 1\n\nX-CRM114-Status: quoted\n", b"A: 1\n%s\n\nX-CRM114-Status: quoted\n"),
    ],
)
def test_where_the_line_goes(message, expected):
    assert splice.with_verdict(message, UNSURE) == expected % LINE


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        (Verdict("spam", -7.149), b"SPAM  (  -7.15  )"),
        (Verdict("good", 123.4), b"GOOD ( 123.40  )"),
        (Verdict("good", 999.99), b"GOOD ( 999.99 )"),
    ],
)
def test_status_is_spaced_as_mailreaver_spaces_it(verdict, expected):
    assert splice.status_value(verdict) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (b"subject: hi\n\n", b"subject: [SPAM] hi\n\n"),
        (b"Subject:hi\r\n\r\n", b"Subject: [SPAM] hi\r\n\r\n"),
        (b"Subject: [SPAM] hi\n\n", b"Subject: [SPAM] hi\n\n"),
        (b"Subject-Like: hi\n\n", b"Subject-Like: hi\nSubject: [SPAM]\n\n"),
    ],
)
def test_subject_tag(message, expected):
    assert splice.with_subject_tag(message, b"[SPAM]") == expected
