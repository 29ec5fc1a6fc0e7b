import random
import re
import socket
import ssl
import threading
import time
from itertools import pairwise

import pytest

from tests.server.mail import AWKWARD, FORGED, HAM, SPAM, made_up
from tests.server.programs import delivered
from tests.server.support import (
    Client,
    connect,
    read_all,
    verdict_of,
    wait_until,
    with_crlf,
    without_status,
)

THREE = [b"<a@example.org>", b"<b@example.org>", b"<c@example.org>"]


@pytest.fixture
def proxy(serve, hop):
    return lambda *options, **named: serve(
        "--smtp", 0, "--lmtp", 0, "--relay", hop.port, *options, **named
    )


def test_every_byte_passes_but_for_our_header_and_bare_line_ends(proxy, hop):
    messages = [HAM + it for it in AWKWARD] + [b"", b"\r\n", b".\r\n", b"no header\r\n"]
    messages.append(HAM + b".\r\n" * 500_000 + b"x" * 2_000_000 + b"\r\n")
    with Client(proxy().ports["smtp"]) as client:
        assert {client.send(message) for message in messages} == {b"250 queued\r\n"}
    assert [without_status(it.data) for it in hop.mail] == [with_crlf(it) for it in messages]
    assert len(hop.connections) == 2  # One was to see that it speaks SMTP.


def test_forged_verdicts_go_even_behind_a_bare_return(proxy, hop):
    with Client(proxy().ports["smtp"]) as client:
        client.send(FORGED + b"X-Other: a\r" + FORGED + SPAM)
    assert verdict_of(hop.mail[0].data) == "spam"
    assert without_status(hop.mail[0].data) == b"X-Other: a\r\n" + SPAM


def test_the_envelope_passes_as_it_was_written(proxy, hop):
    commands = [
        b"XFORWARD NAME=sender.example ADDR=127.0.0.9",
        b"MAIL FROM:<> RET=hdrs ENVID=Ab+2Bc BODY=8BITMIME SMTPUTF8 SIZE=900 AUTH=<>",
        b'RCPT TO:<"Bob Two"@Example.ORG> NOTIFY=SUCCESS,DELAY ORCPT=rfc822;Bob@example.org',
        "RCPT TO:<jörg+x@example.org>".encode(),
    ]
    with Client(proxy().ports["smtp"]) as client:
        client.socket.sendall(b"\r\n".join([*commands, b"DATA\r\n"]))
        assert [client.reply()[:3] for _ in range(5)] == [b"250"] * 4 + [b"354"]
        client.socket.sendall(HAM + b".\r\nMAIL FROM:<b@example.com>\r\nRSET\r\n")
        assert [client.reply()[:3] for _ in range(3)] == [b"250"] * 3
        client.send(HAM)
    assert hop.mail[0].commands == commands
    assert hop.mail[1].commands == [b"MAIL FROM:<a@example.com>", b"RCPT TO:<bob@example.org>"]


def test_only_what_the_next_hop_offers_is_offered(proxy, hop):
    hop.offers = [b"DSN", b"CHUNKING", b"AUTH PLAIN"]
    port = proxy().ports["smtp"]
    with Client(port) as client:
        assert client.offers.split(b"\r\n")[1:-1] == [
            b"250-PIPELINING",
            b"250-DSN",
            b"250 SIZE 67108864",
        ]
        assert client.send(HAM, b"<a@example.com> SIZE=900").startswith(b"250")
        assert hop.mail[0].commands[0] == b"MAIL FROM:<a@example.com>"
        hop.offers = []
        hop.hang_up()
        assert client.send(HAM, b"<a@example.com> RET=FULL").startswith(b"451")
    with Client(port) as client:
        assert b"DSN" not in client.offers


def test_commands_out_of_place(proxy, hop):
    with Client(proxy().ports["smtp"], hello=None) as client:
        for line, code in [
            (b"MAIL FROM:<>", b"503"),
            (b"LHLO x", b"500"),
            (b"HELO x", b"250"),
            (b"AUTH PLAIN", b"500"),
            (b"STARTTLS", b"502"),
            (b"RCPT TO:<a>", b"503"),
            (b"MAIL FROM:<a>\rRSET", b"501"),
            (b"XFORWARD NAME=a\rRSET", b"501"),
            (b"MAIL FROM:<" + b"a" * 5000 + b">", b"500"),
            (b"MAIL FROM:<>", b"250"),
            (b"MAIL FROM:<>", b"503"),
            (b"DATA", b"503"),
            (b"RCPT", b"501"),
            (b"NOOP", b"250"),
            (b"QUIT", b"221"),
        ]:
            assert client.say(line)[:3] == code, line


def test_the_next_hops_refusals_are_passed_back_and_its_failures_defer(proxy, hop):
    with Client(proxy().ports["smtp"]) as client:
        for stage in (b"MAIL", b"RCPT", b"DATA", b"."):
            for given, passed in [
                (b"550-5.7.1 no\r\n550 5.7.1 never", b"550-5.7.1 no\r\n550 5.7.1 never"),
                (b"452 4.3.1 full", b"452 4.3.1 full"),
                (b"421 closing", b"451"),
                (b"250 ok" if stage == b"DATA" else b"354 more", b"451"),
                (b"nonsense", b"451"),
                (b"", b"451"),
            ]:
                hop.answer = lambda line, at=stage, it=given: it if line.startswith(at) else None
                assert client.send(HAM).startswith(passed), (stage, given)
                client.say(b"RSET")
        assert not hop.mail
        hop.answer = lambda line: b"550 who" if b"<b@" in line else None
        client.say(b"MAIL FROM:<>")
        assert [client.say(b"RCPT TO:" + it)[:3] for it in THREE] == [b"250", b"550", b"250"]
        client.say(b"DATA")
        assert client.finish(HAM).startswith(b"250")
    assert hop.mail[0].commands[1:] == [b"RCPT TO:" + THREE[0], b"RCPT TO:" + THREE[2]]


def test_a_next_hop_that_is_down_stale_or_stalled(proxy, hop):
    hop.stop()
    server = proxy("--relay-timeout", 1)
    with Client(server.ports["smtp"]) as client:
        assert client.send(HAM).startswith(b"451")
        hop.restart()
        assert client.send(HAM).startswith(b"250")
        once = iter([b"421 idle too long"])
        hop.answer = lambda line: next(once, None)
        assert client.send(HAM).startswith(b"250")
        over = threading.Event()
        hop.answer = lambda line: over.wait() and b"" if line == b"." else None
        assert client.send(HAM).startswith(b"451")
        over.set()
    assert len(hop.mail) == 2
    wait_until(lambda: "Connection refused" in server.log)
    wait_until(lambda: "did not answer in time" in server.log)


def test_a_message_that_is_cut_off_is_not_relayed(proxy, hop):
    server = proxy("--after-queue", "--max-size", "300K")
    for size in (0, 2_000_000):
        with Client(server.ports["smtp"]) as client:
            client.begin()
            client.socket.sendall(made_up(False, size=size))
    wait_until(lambda: server.log.count("smtp dropped") == 2)
    with Client(server.ports["smtp"]) as client:
        client.send(HAM)
    assert [without_status(it.data) for it in hop.mail] == [HAM]


def test_lmtp_answers_for_each_recipient(proxy, hop):
    ports = proxy("--max-size", "10K").ports
    with Client(ports["lmtp"], b"LHLO") as client:

        def codes(message):
            return [it[:3] for it in (client.send(message, b"<>", THREE), *more())]

        def more():
            return client.reply(), client.reply()

        assert codes(HAM) == [b"250"] * 3
        assert codes(made_up(False, size=20_000)) == [b"552"] * 3
        hop.lmtp = True
        hop.hang_up()
        for given, expected in (b"552 full", [b"552", b"250"]), (b"", [b"451", b"451"]):
            hop.answer = lambda line, it=given: it if line == b".RCPT TO:" + THREE[1] else None
            assert codes(HAM) == [b"250", *expected]
        assert client.say(b"EHLO x").startswith(b"500")
    # SMTP could not report such mixed results, so a hop that turns to LMTP gets one at a time.
    with Client(ports["smtp"]) as client:
        assert client.send(HAM, b"<>", THREE).startswith(b"452")


def test_the_size_limit(proxy, hop):
    large = made_up(True, size=3_000_000) + b"".join(AWKWARD)
    with Client(proxy("--max-size", len(HAM)).ports["smtp"]) as client:
        assert client.send(HAM, b"<> SIZE=%d" % (len(HAM) + 1)).startswith(b"552")
        assert client.send(b"x" + HAM).startswith(b"552")
        assert client.send(large).startswith(b"552")
        assert client.send(HAM).startswith(b"250")
    with Client(proxy("--max-size", "1M", "--after-queue").ports["smtp"]) as client:
        assert client.offers.endswith(b"250 SIZE\r\n")
        assert client.send(large, b"<> SIZE=%d" % len(large)).startswith(b"250")
        hop.answer = lambda line: b"452 full" if line == b"DATA" else None
        assert client.send(large).startswith(b"452")
        assert client.say(b"NOOP").startswith(b"250")
    assert [without_status(it.data) for it in hop.mail] == [HAM, with_crlf(large)]
    assert verdict_of(hop.mail[1].data) == "spam"


def test_rejecting_and_tagging_the_subject(proxy, hop):
    with Client(proxy("--reject-below", 0).ports["smtp"]) as client:
        assert [client.send(it)[:3] for it in (SPAM, HAM)] == [b"550", b"250"]
    with Client(proxy("--reject-below", -900, "--subject-tag", "[SPAM]").ports["smtp"]) as client:
        assert [client.send(it)[:3] for it in (SPAM, HAM)] == [b"250", b"250"]
    tagged = SPAM.replace(b"Subject:", b"Subject: [SPAM]")
    assert [without_status(it.data) for it in hop.mail] == [HAM, tagged, HAM]


def test_quarantine(proxy, hop, tmp_path):
    maildir = tmp_path / "kept" / "spam"
    with Client(proxy("--quarantine", maildir).ports["smtp"]) as client:
        assert [client.send(it, b"<>", THREE[:2])[:3] for it in (SPAM, HAM)] == [b"250"] * 2
        (kept,) = delivered(maildir)
        assert {it.stat().st_mode & 0o077 for it in maildir.rglob("*")} == {0}
        (maildir / "tmp").rmdir()
        assert client.send(SPAM).startswith(b"451")
    envelope = b"X-CRM114-Envelope-From: <>\r\n"
    envelope += b"".join(b"X-CRM114-Envelope-To: %s\r\n" % it for it in THREE[:2])
    assert without_status(kept) == SPAM.replace(b"\r\n\r\n", b"\r\n" + envelope + b"\r\n")
    assert [without_status(it.data) for it in hop.mail] == [HAM]


def test_starttls_on_both_sides(proxy, hop, certificate):
    cert, key = certificate
    hop.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    hop.tls.load_cert_chain(cert, key)
    server = proxy("--tls-cert", cert, "--tls-key", key, "--require-tls", "--relay-ca", cert)
    large = made_up(False, size=3_000_000)
    with Client(server.ports["smtp"]) as client:
        assert b"STARTTLS" in client.offers
        assert client.send(HAM).startswith(b"530")
        assert client.say(b"STARTTLS\r\nHELO injected").startswith(b"220")
        trust = ssl.create_default_context(cafile=cert)
        client.attach(trust.wrap_socket(client.socket, server_hostname="127.0.0.1"))
        assert client.send(HAM).startswith(b"503")
        assert b"STARTTLS" not in client.say(b"EHLO again")
        assert client.send(large).startswith(b"250")
        assert client.say(b"QUIT").startswith(b"221")
    assert [(it.encrypted, without_status(it.data)) for it in hop.mail] == [(True, large)]
    with Client(server.ports["smtp"]) as client:
        client.say(b"STARTTLS")
        client.socket.sendall(b"not a handshake\r\n")
        wait_until(lambda: "TLS handshake failed" in server.log)
    server.stop()


def test_mail_waits_rather_than_go_to_an_unverified_next_hop(proxy, hop, certificate):
    server = proxy("--relay-tls")
    with Client(server.ports["smtp"]) as client:
        assert client.send(HAM).startswith(b"451")
        hop.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        hop.tls.load_cert_chain(*certificate)
        assert client.send(HAM).startswith(b"451")
    wait_until(lambda: "refused STARTTLS" in server.log)
    wait_until(lambda: "certificate verify failed" in server.log)
    assert not hop.mail


def test_a_conversation_means_the_same_however_it_is_split(serve, hop):
    port, chance = serve("--smtp", 0, "--relay", hop.port).ports["smtp"], random.Random(1)
    envelope = b"mail FROM:<a@example.com>\nRcpt TO:<bob@example.org>\r\nDATA\r\n"
    messages = b"", HAM + b"..\r\n", made_up(False, size=40_000)
    talk = b"EHLO a\r\nNOOP " + b"x" * 9000 + b"\r\nVRFY bob\r\n\r\n\xff\r\n"
    talk += b"".join(envelope + it + b".\r\n" for it in messages) + b"QUIT\r\n"
    ends = [at + 2 for at in range(len(talk)) if talk.startswith(b"\r\n.\r\n", at)]
    for shift in range(-2, 4):
        hop.mail.clear()
        cuts = sorted(
            {0, len(talk), *(it + shift for it in ends), *chance.sample(range(len(talk)), 9)}
        )
        (client := connect(port)).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start, end in pairwise(cuts):
            client.sendall(talk[start:end])
            time.sleep(0.002)
        codes = re.findall(rb"(?m)^(\d+) ", read_all(client))
        assert b" ".join(codes) == b"220 250 500 252 500 500 " + b"250 250 354 250 " * 3 + b"221"
        assert [without_status(it.data) for it in hop.mail] == [b"", HAM + b".\r\n", messages[2]]


def test_a_client_of_another_protocol_is_sent_away(serve, hop):
    client = connect(serve("--smtp", 0, "--relay", hop.port).ports["smtp"])
    client.sendall(b"POST / HTTP/1.1\r\n" + b"A: b\r\n" * 4 + b"EHLO a\r\n")
    assert re.findall(rb"(?m)^\d+", read_all(client)) == [b"220", *[b"500"] * 4, b"502"]
