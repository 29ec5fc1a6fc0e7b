"""The classifier, the rules and the splicer read a header alike."""

import random
from email.utils import formataddr, mktime_tz, parsedate_tz

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy import Verdict
from crmpy.mail.mime.addresses import addresses, first_address, named_addresses
from crmpy.mail.mime.dates import parse_date
from crmpy.mail.mime.fields import split_message
from crmpy.mail.mime.header import field_values
from crmpy.mail.rules import ruling
from crmpy.mail.splice import with_verdict

BOM = b"\xef\xbb\xbf"
SHOWN = b"From: x@bad.example\nSubject: s\nContent-Type: text/html\n\nbody\n"
ABOVE = {
    "nothing": b"",
    "a byte-order mark": BOM,
    "a mark below added fields": b"Received: by a\n" + BOM,
    "an envelope": BOM + b"From a Mon Mar  2 10:00:00 2026\n>From b\n",
    "blank lines": b"\r\n\n",
    "a crowd": b"".join(b"X-%d: y\n" % number for number in range(5000)),
    "a crowd that is dropped": b"".join(b"X-Spam-%d: y\n" % number for number in range(5000)),
    "long names": (b"X-" + b"n" * 2000 + b": y\n") * 9,
    "a long field": b"X-Long: " + b"y\n " * 200_000 + b"\n",
    "stray lines": b"A: b\n" + b"no field\n" * 50,
    "a stray first line": b"\xff\xfd: no field\n",
}


@pytest.mark.parametrize("above", ABOVE)
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_nothing_above_them_hides_the_fields_that_a_reader_shows(above, ending):
    message = (ABOVE[above] + SHOWN).replace(b"\r", b"").replace(b"\n", ending)
    fields, start = split_message(message)
    assert fields[-3:] == [
        (b"from", b"x@bad.example"),
        (b"subject", b"s"),
        (b"content-type", b"text/html"),
    ]
    assert message[start:] == b"body" + ending
    assert ruling(message, (), ("bad.example",)).label == "spam"
    assert ruling(message, ("Subject: s",), ()).label == "good"


def test_text_below_a_header_with_no_empty_line_is_the_body():
    message = b"Subject: s\n" + b"words\n" * 9 + b"from : someone\n"
    assert split_message(message) == ([(b"subject", b"s")], len(b"Subject: s\n"))


@pytest.mark.parametrize("above", [b"", b"Received: by a\n"])
def test_a_verdict_forged_behind_a_byte_order_mark_goes(above):
    forged = above + BOM + b"X-CRM114-Status: GOOD (  99.00  )\n" + SHOWN
    verdict = Verdict("spam", -3)
    assert with_verdict(forged, verdict) == with_verdict(above + SHOWN, verdict)


@pytest.mark.parametrize(
    ("verdict", "flags", "status"),
    [
        (Verdict("spam", -7.149), [b"YES"], b"Yes, score=7.15 tests=CRM114_SPAM"),
        (Verdict("unsure", 0.001), [], b"No, score=0.00 tests=CRM114_UNSURE"),
        (Verdict("good", 3), [], b"No, score=-3.00 tests=CRM114_GOOD"),
    ],
)
def test_spam_headers_replace_forged_ones_only_when_asked(verdict, flags, status):
    forged = b"x-spam-flag : NO\nX-Spam-Status: No,\n score=-9\nX-Spam-Flagged: kept\n" + SHOWN
    tagged = with_verdict(forged, verdict, spam_headers=True)
    assert field_values(tagged, b"x-spam-flag") == flags
    assert field_values(tagged, b"x-spam-status") == [status]
    assert tagged.startswith(b"X-Spam-Flagged: kept\n")
    assert with_verdict(forged, verdict).startswith(forged.partition(b"\n\n")[0])


@pytest.mark.parametrize(
    ("value", "name", "address"),
    [
        (b"Ann@Example.ORG.", b"", b"ann@example.org"),
        (b"Foo, Bar <x@a.example>", b"Foo, Bar", b"x@a.example"),
        (b'"b@bank.example <b@bank.example>" <x@a.example>', None, b"x@a.example"),
        (b"b@bank.example <x@a.example>", b"b@bank.example", b"x@a.example"),
        (b"=?utf-8?q?<b@bank.example>,?= <x@a.example>", None, b"x@a.example"),
        (b"x@a.example (Ann <b@bank.example>)", b"Ann <b@bank.example>", b"x@a.example"),
        (b'"Ann <x@a.example>', b"Ann", b"x@a.example"),
        (b"Ann :-( <x@a.example", None, b"x@a.example"),
        (b'< "x" (why) @\r\n a.example >', b"", b"x@a.example"),
        (b"<@relay.example,@b.example:x@a.example>", b"", b"x@a.example"),
        (b"friends:x@a.example;", None, b"x@a.example"),
        ("x@BÜCHER.example".encode(), b"", b"x@xn--bcher-kva.example"),
        ("x@straße.example".encode(), b"", b"x@xn--strae-oqa.example"),
        (b"Nobody <>", None, b""),
    ],
)
def test_the_one_address_in_a_field(value, name, address):
    assert addresses(value) == [address] * bool(address)
    assert name in (None, first_address(value)[0])


NAMES = st.text('ab ,;:<>@()\\".', max_size=9)


@given(st.lists(st.tuples(NAMES, st.sampled_from(["a@b.example", "c.d+e@f.example"]))))
def test_addresses_come_back_from_any_well_formed_list(pairs):
    value = ", ".join(map(formataddr, pairs)).encode()
    assert addresses(value) == [address.encode() for _, address in pairs]


@given(st.lists(st.sampled_from([*b'a @ < > " ( ) \\ , ; : =? ? ?= \xff'.split(), b" "])))
def test_any_value_gives_only_addresses(pieces):
    assert all(b"@" in address for _, address in named_addresses(b"".join(pieces)))


@given(
    st.sampled_from(["", "Mon, ", "Mon,", "Monday, ", "Mon "]),
    st.sampled_from(["3 Mar {}", "29 FEB {}", "03 january {}", "Dec 31 {}", "03-Mar-{}"]),
    st.sampled_from(["2024", "04", "96", "2000"]),
    st.sampled_from(["9:30", "09:30:07", "23:5:9", "9.30"]),
    st.sampled_from([" EST", " pdt", " +0530", " -0330 (NST)", " GMT", " UT", "+0100", " +0000"]),
)
def test_dates_are_read_as_the_standard_library_reads_them(weekday, day, year, clock, zone):
    date = f"{weekday}{day.format(year)} {clock}{zone}"
    parts = parsedate_tz(date)
    expected = parts and (mktime_tz(parts), pytest.approx(parts[3] + parts[4] / 60))
    assert parse_date(date.encode()) == expected


def test_a_display_name_loses_its_quotes_and_spare_blanks():
    draw = random.Random(1)
    for _ in range(2000):
        name = bytes(draw.choices(b'ab \t\r\n\v\f,;)"\\', k=draw.randrange(12)))
        plain = name.translate(None, b'"\\').strip(b" \t\r\n,;()")
        assert first_address(name) == (b" ".join(plain.split()), b"")


def test_an_unclosed_bracket_ends_at_the_next_one():
    found = named_addresses(b"A <a@x.example<b@y.example>")
    assert found == [(b"A", b"a@x.example"), (b"", b"b@y.example")]
