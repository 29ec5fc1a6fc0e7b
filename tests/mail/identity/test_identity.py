import base64
import email.policy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy.mail.identity.abridge import LONGEST, VERBATIM, abridge
from crmpy.mail.identity.digest import format_2_identity, identities, identity

MESSAGE = b"""From: Ann <ann@example.org>
To: bob@example.net
Subject: lunch on Friday
Message-ID: <1@example.org>

Shall we?
From noon I am free.
"""

COPIES = {
    "crlf": MESSAGE.replace(b"\n", b"\r\n"),
    "cr": MESSAGE.replace(b"\n", b"\r"),
    "byte-order mark": b"\xef\xbb\xbf" + MESSAGE,
    "mbox": b"From ann Fri Jan  1 10:00:00 2021\n"
    + MESSAGE.replace(b"\nFrom ", b"\n>From ")
    + b"\n",
    "delivered": b"Return-Path: <a@b>\nReceived: from a\n\tby b\nDelivered-To: bob\n" + MESSAGE,
    "verdicts": MESSAGE.replace(b"\n\n", b"\nX-CRM114-Status: SPAM\nX-Spam-Flag: YES\n\n"),
    "refolded": MESSAGE.replace(b"lunch on", b"lunch\n on"),
    "sfid": MESSAGE.replace(b"<1@example.org>", b"<1@example.org> (sfid-20210101_1_2_AB)"),
    **{
        tag: MESSAGE.replace(b"Subject: ", b"Subject: %b " % tag.encode())
        for tag in ("ADV:", "UNS:", "[SPAM]", "*** SPAM ***", "{Spam?}", "[Possible Spam] ADV:")
    },
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_stored_copy_is_the_same_message(copy):
    assert COPIES[copy] != MESSAGE
    assert identity(COPIES[copy]) == identity(MESSAGE)


@pytest.mark.parametrize("word", [b"Shall", b"lunch", b"Ann", b"bob", b"<1@"])
def test_other_content_is_another_message(word):
    assert identity(MESSAGE.replace(word, b"other")) != identity(MESSAGE)


@given(st.binary())
def test_any_bytes_have_an_identity(data):
    assert len(identity(data)) == 16


def test_an_ordinary_message_is_not_abridged():
    assert abridge(MESSAGE) is MESSAGE


def test_what_follows_a_huge_attachment_is_kept():
    blob = base64.encodebytes(bytes(3_000_000))
    part = b"--b\nContent-Type: image/png; name=%b\nContent-Transfer-Encoding: base64\n\n" % b"%b"
    message = b"Content-Type: multipart/mixed; boundary=b\n\n%b%b--b\n\nlast words\n--b--\n" % (
        part % b"one.png" + blob,
        part % b"two.png" + blob,
    )
    short = abridge(message)
    assert b"two.png" in short
    assert short.endswith(b"\n--b\n\nlast words\n--b--\n")


PIECES = [b"\n", b"\r\n", b"\n--b\n", b"base64", b"text/", b"x", b"A: b\n"]


@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([1, 999, 300_000])), max_size=6))
def test_abridging_is_bounded_and_keeps_the_start(runs):
    message = b"".join(piece * count for piece, count in runs)
    short = abridge(message)
    assert len(short) <= LONGEST
    assert short[:VERBATIM] == message[:VERBATIM]


LONG = "Ünïcode words that run on for so long that the field has to be folded again " * 2
MIXED = "Content-Type: multipart/mixed; boundary=b\n\n--b\n"
REWRITTEN = {
    "encoded subject": f"Subject: =?utf-8?b?{base64.b64encode(LONG.encode()).decode()}?=\n\nhi\n",
    "raw subject": f"Subject: {LONG}\n\nhi\n",
    "quoted names": "To: " + '"=?utf-8?q?Ann?=" <ann@example.org>, ' * 9 + "b@example.org\n\nhi\n",
    "unclosed parts": MIXED + "\nhi\n",
    "part's fields": f'{MIXED}Content-Type: text/plain; name="{"a" * 99}"\n\nhi\n--b--\n',
    "attached message": f"{MIXED}Content-Type: message/rfc822\n\nSubject: {LONG}\n\nhi\n--b--\n",
    "delivery report": f"{MIXED}Content-Type: message/delivery-status\n\nA: {'hi' * 60}\n\n--b--\n",
}


@pytest.mark.parametrize("kind", REWRITTEN)
def test_a_copy_that_python_saves_again_is_the_same_message(kind):
    message = REWRITTEN[kind].encode()
    saved = email.message_from_bytes(message, policy=email.policy.default).as_bytes()
    assert format_2_identity(saved) != format_2_identity(message)
    assert identity(saved) == identity(message)
    assert identity(message.replace(b"hi", b"ho")) != identity(message)
    assert format_2_identity(message) in (identity(message), *identities(message)[2])


def test_identities_do_not_move():
    """They are stored. The older one is what release 0.2.0 gives."""
    _, now, (older,) = identities(REWRITTEN["attached message"].encode())
    assert (now.hex(), older.hex()) == (
        "37a1e4b15afa23663e8540f03de216f3",
        "02d8ae74463f8b089e72fe90a5ab5570",
    )
