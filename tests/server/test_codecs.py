"""The parts that do no I/O."""

import re
import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy.errors import SettingsError
from crmpy.server.policy import ExtraMarks
from crmpy.server.protocols.milter.mail import MilterMessage
from crmpy.server.protocols.milter.protocol import Conversation, ProtocolError
from crmpy.server.protocols.spamd.protocol import LONGEST_HEAD, Parser, Refusal, spam_header
from crmpy.transport.addresses import Address
from crmpy.transport.envelope import Path
from crmpy.transport.smtp_wire import Unstuffer, stuffed
from crmpy.verdict import Verdict
from tests.server.support import negotiation, packet, with_crlf

cuts = st.lists(st.integers(0, 200), max_size=12)


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=30).map(b"".join)


def split(data, places):
    places = sorted({0, len(data), *(place % (len(data) + 1) for place in places)})
    return [data[start:end] for start, end in zip(places, places[1:], strict=False)]  # noqa: RUF007


def parsed(pieces, max_size=100):
    parser = Parser(max_size)
    try:
        request = next(filter(None, map(parser.feed, pieces)), None) or parser.finish()
        return request.verb, request.headers, request.message(max_size)
    except Refusal as refusal:
        return refusal.reply


@given(st.binary(max_size=100), st.booleans(), st.binary(max_size=5), cuts)
def test_a_spamd_request_is_read_however_it_is_split(message, compress, extra, places):
    body = zlib.compress(message) if compress else message
    head = b"CHECK SPAMC/1.5\r\nUser: bob\r\nCONTENT-LENGTH: %d\r\n" % len(body)
    request = head + b"Compress: zlib\r\n" * compress + b"\r\n" + body + extra
    for pieces in (split(request, places), split(request, range(len(request)))):
        verb, headers, read = parsed(pieces, 200)
        assert (verb, headers["user"], read) == ("CHECK", "bob", message)


@given(
    st.sampled_from([b"", b"CHECK SPAMC/1.5\r\n", b"TELL SPAMC/1.5\n"]),
    made_of(
        *(b"PING", b" SPAMC/1.2", b"\r\n", b"\n", b"\r", b":", b"\xff", b"-", b"x" * 60, b"7"),
        *(b"Content-length: ", b"Content-length: 9\r\n", b"Compress: zlib\r\n", b"\r\n\r\n"),
    ),
    cuts,
)
def test_any_bytes_give_one_request_or_one_error_line(start, rest, places):
    result = parsed([start + rest])
    assert result == parsed(split(start + rest, places))
    assert isinstance(result, tuple) or re.fullmatch(rb"SPAMD/1.0 \d\d [ -~]+\r\n", result)


@pytest.mark.parametrize(
    ("rest", "error"),
    [
        (b"Content-length: 9\r\n\r\nshort", b"76 The request was cut short"),
        (b"Content-length: -1\r\n\r\n", b"76 Content-length is not"),
        (b"Content-length: 101\r\n\r\n", b"65 The message is over"),
        (b"\r\n" + b"x" * 101, b"65 The message is over"),
        (b"A: b\r\n" * LONGEST_HEAD, b"76 The request's header is over"),
        (b"Compress: zlib\r\n\r\n", b"76 Compress must be"),
        *(
            (b"Compress: zlib\r\nContent-length: %d\r\n\r\n%s" % (len(body), body), error)
            for body, error in [
                (zlib.compress(bytes(101)), b"65 The message is over"),
                (zlib.compress(b"mail")[:-2], b"76 The compressed message has"),
                (b"not zlib", b"76 The compressed message is damaged"),
            ]
        ),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_spamd_refusals(rest, error):
    assert parsed([b"CHECK SPAMC/1.5\r\n" + rest]).startswith(b"SPAMD/1.0 " + error)


@given(st.sampled_from(["good", "unsure", "spam"]), st.floats(), st.floats(-400, 400))
def test_the_spamd_score_is_on_the_verdicts_side_of_the_threshold(label, pr, threshold):
    line = spam_header(Verdict(label, pr), threshold)
    word, score, limit = re.fullmatch(r"Spam: (\w+) ; (-?\d+\.\d) / (-?\d+\.\d)\r\n", line).groups()
    assert (word == "True") == (float(score) >= float(limit)) == (label == "spam")


def test_the_spamd_score_is_minus_pr():
    assert spam_header(Verdict("spam", -15.04), -5) == "Spam: True ; 15.0 / 5.0\r\n"


@given(made_of(b"\r", b"\n", b"\r\n", b".", b"a"), cuts)
def test_unstuffing_and_stuffing_keep_the_text_wherever_blocks_end(text, places):
    text += b"\r\n"
    unstuffer = Unstuffer()
    *blocks, last = split((b"\r\n" + text).replace(b"\r\n.", b"\r\n.."), places)
    pieces = [*map(unstuffer.feed, blocks), unstuffer.feed(last, last=True)]
    assert b"".join(pieces) == with_crlf(text)
    wire = b"".join(stuffed(split(with_crlf(text), places)))
    assert wire == re.sub(rb"(?m)^\.", b"..", with_crlf(text)) + b".\r\n"


@pytest.mark.parametrize(
    ("text", "address", "parameters"),
    [
        ("FROM:<>", "", []),
        ('from: <"a> b"@x> SIZE=5  ret=HDRS', '"a> b"@x', ["SIZE=5", "ret=HDRS"]),
        ("FROM:a@x", "a@x", []),
    ],
)
def test_paths(text, address, parameters):
    path = Path("FROM", text)
    assert (path.address, path.parameters) == (address, parameters)
    assert path.for_next_hop({b"SIZE": b"SIZE"}) == text.encode()


@pytest.mark.parametrize("text", ["", "TO:<a>", "FROM:", "FROM:<a", "FROM:<a>b", "FROM:<a>\rRSET"])
def test_bad_paths(text):
    with pytest.raises(ValueError, match="not a path"):
        Path("FROM", text)


@given(cuts, st.booleans())
def test_a_milter_rebuilds_the_message_for_an_old_or_a_new_mta(places, new):
    stream = negotiation(0x1FFFFF if new else 0) + packet(b"M", "<jörg@x>\0".encode())
    stream += packet(b"R", b"<bob@y>\0") + packet(b"L", b"Subject\0" + b" " * new + b"a\n b\0")
    stream += packet(b"N") + packet(b"B", b"one\r\n") + packet(b"E", b"two\r\n")
    conversation = Conversation(1000)
    *replies, mail = [it for piece in split(stream, places) for it in conversation.feed(piece)]
    assert len(replies) == (2 if new else 6)
    assert (mail.sender, mail.recipients) == ("jörg@x", ["bob@y"])
    assert mail.text.read().endswith(b"\r\nSubject: a\r\n b\r\n\r\none\r\ntwo\r\n")


@given(st.lists(st.tuples(st.sampled_from(b"ODHMMRLLLNBEEAK?"), made_of(b"\0", b"\xff", b"\n:"))))
def test_a_milter_survives_any_packets(packets):
    stream = negotiation(0x1FFFFF) + b"".join(packet(bytes([it]), data) for it, data in packets)
    with suppress(ProtocolError):
        for result in Conversation(10).feed(stream):
            if isinstance(result, MilterMessage):
                assert b"X-CRM114" in b"".join(
                    result.edits(Verdict("spam", -9), ExtraMarks(True, b"[S]"))
                )


@pytest.mark.parametrize(
    ("text", "shown", "local"),
    [
        ("25", "127.0.0.1:25", True),
        (":25", "127.0.0.1:25", True),
        ("inet:LocalHost:25", "localhost:25", True),
        ("[::1]:25", "[::1]:25", True),
        ("unix:/run/s", "/run/s", True),
        ("0.0.0.0:25", "0.0.0.0:25", False),
        ("mx.example.org:25", "mx.example.org:25", False),
    ],
)
def test_addresses(text, shown, local):
    assert (str(Address.parse(text)), Address.parse(text).is_local) == (shown, local)


@pytest.mark.parametrize("text", ["", "socket", "host:", "host:65536", "::1:25", "smtp://host:25"])
def test_bad_addresses(text):
    with pytest.raises(SettingsError):
        Address.parse(text)
