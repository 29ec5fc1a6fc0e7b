"""Any message gets a verdict in bounded time and memory, and comes out whole."""

import resource
import time

import pytest
from benchmarks.harness.costly_mail import COSTLY, PITCH

from crmpy import Filter, Recipe
from crmpy.mail.content.reading import Reading
from crmpy.mail.splice import with_verdict, without_verdict
from tests.letters import trained
from tests.support import crmpy

MEGABYTE = 1 << 20
TOP = b"From: a@example.org\nSubject: big\n"
MIXED = b"Content-Type: multipart/mixed; boundary=%b\n\n"
HTML = TOP + b"Content-Type: text/html\n\n"
ATTRIBUTES = b" ".join(b"a%d" % number for number in range(15_000))

HOSTILE = {
    "100 MB of text": lambda: TOP + b"\n" + b"a few words - and more\n" * (100 * MEGABYTE // 23),
    "100 MB attachment": lambda: (
        TOP
        + MIXED % b"b"
        + b"--b\nContent-Type: a/b\nContent-Transfer-Encoding: base64\n\n"
        + (b"QUJD" * 19 + b"\n") * (100 * MEGABYTE // 77)
    ),
    "10,000 multiparts deep": lambda: (
        TOP + b"".join(MIXED % b"b%dx" % n + b"--b%dx\n" % n for n in range(10_000))
    ),
    "10,000 messages deep": lambda: TOP + b"Content-Type: message/rfc822\n\n" * 10_000,
    "250 messages deep": lambda: TOP + b"Content-Type: message/rfc822\n\n" * 250 + b"x\n" * 120_000,
    "100,000 parts": lambda: TOP + MIXED % b"b" + b"--b\n\nword\n" * 100_000,
    "100,000 headers": lambda: b"".join(b"X-%d: a\n" % n for n in range(100_000)) + b"\nword\n",
    "encoded words": lambda: b"".join(b"X-%d: %b\n" % (n, b"=?x?q?a" * 200) for n in range(400)),
    "10 MB token": lambda: TOP + b"\n" + b"x" * 10 * MEGABYTE,
    "10 MB subject": lambda: b"Subject: " + b"[spam]\xe9" * (10 * MEGABYTE // 7) + b"\n\nword\n",
    "invisible words": lambda: TOP + b"\n" + "\u200b ".encode() * 60_000,
    "combining marks": lambda: TOP + b"\n" + ("\u0301\u0316" * 700 + " ").encode() * 90,
    "deep HTML": lambda: HTML + b"<div>" * 1_000_000 + b"word",
    "deep hidden HTML": lambda: HTML + b"<div style='font-size:0'>" * 999 + b"<i size=1>word",
    "reopened HTML": lambda: (
        (HTML + b"<p>" + b"".join(b"<b %b=%d>" % (ATTRIBUTES[:150], n) for n in range(500)))
        + b"<p>x" * 9999
    ),
    "HTML attributes": lambda: HTML + b"<p %b>" % ATTRIBUTES,
}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("hostile") / "db", Recipe())


def limit():
    resource.setrlimit(resource.RLIMIT_AS, (512 * MEGABYTE, 512 * MEGABYTE))
    resource.setrlimit(resource.RLIMIT_CPU, (2, 2))


@pytest.mark.parametrize("kind", HOSTILE)
def test_a_verdict_within_two_seconds_and_512_megabytes(db, kind):
    message = HOSTILE[kind]()
    result = crmpy("filter", "--db", db, stdin=message, preexec_fn=limit)
    assert not result.stderr
    assert len(result.stdout) > len(message)
    intact = without_verdict(result.stdout) == message
    assert intact


@pytest.mark.parametrize("kind", COSTLY)
def test_costly_mail_is_read_to_its_end_in_bounded_time(kind):
    """A loose bound, to catch what is not linear. `scripts/bench worst_cases` times it."""
    message = COSTLY[kind]()
    start = time.process_time()
    reading = Reading(message)
    assert time.process_time() - start < 0.5
    assert PITCH in b" ".join(reading.texts + reading.attached + reading.unseen) or "UTF-16" in kind


def test_every_public_mime_test_gets_a_verdict_and_comes_out_whole(db, corpus):
    paths = [path for path in corpus("mime-tests").glob("*/*/*") if "LICENSE" not in str(path)]
    assert len(paths) > 300
    with Filter.open(db) as spam_filter:
        for path in paths:
            message = path.read_bytes()
            marked = with_verdict(message, spam_filter.classify(message))
            assert b"X-CRM114-Status: " in marked
            assert without_verdict(marked) == without_verdict(message), path
            assert spam_filter.classify(marked) == spam_filter.classify(message), path
