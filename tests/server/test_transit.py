"""Slow clients, slow next hops, and mail for several recipients."""

import re
import time

import pytest

from crmpy import Filter
from crmpy.mail.splice import with_verdict
from crmpy.server.protocols.replies import with_status_codes
from crmpy.server.protocols.smtp.delivery import came_authenticated
from crmpy.transport.smtp_client import TIMEOUTS_FOR_THE_DOT
from tests.server import programs
from tests.server.mail import HAM, SPAM, configure
from tests.server.programs import delivered, serve_arguments
from tests.server.support import Client, verdict_of, wait_until, without_status
from tests.server.test_recipes import (
    BOB,
    CONTENT_FILTER,
    EVE,
    MILTER,
    assert_delivered,
    postfix_recipe,
)
from tests.server.test_server import options_for

ANN, SALES = b"<ann@example.org>", b"<sales@example.org>"


def test_an_upload_outlasts_a_stressed_postfix(serve, open_folder):
    stressed = "smtpd_timeout = 1s\nsmtpd_junk_command_limit = 1\nsmtpd_hard_error_limit = 1"
    with (
        programs.postfix(open_folder, main=stressed) as port,
        Client(serve("--smtp", 0, "--relay", port).ports["smtp"]) as client,
    ):
        assert client.begin(b"<>", [BOB]).startswith(b"354")
        client.socket.sendall(HAM[:100])
        wait_until(lambda: "timeout after RCPT" in (open_folder / "log").read_text())
        assert client.finish(HAM[100:]).startswith(b"250")
        assert_delivered(open_folder / "mail" / "box", {HAM: "good"})


def test_a_slow_next_hop_is_waited_for_and_an_idle_one_is_kept_alive(serve, hop):
    """A mock: no real server can be told to be this slow. The times are scaled down."""
    assert options_for("--pipe").relay_timeout * TIMEOUTS_FOR_THE_DOT == 600
    heard = []
    hop.answer = lambda line: heard.append(line) or (time.sleep(3) if line == b"." else None)
    port = serve("--smtp", 0, "--relay", hop.port, "--relay-timeout", 2.2).ports["smtp"]
    with Client(port) as uploading, Client(port) as waiting:
        uploading.begin()
        assert waiting.send(HAM).startswith(b"250")
        wait_until(lambda: b"NOOP" in heard)
        hop.answer = heard.append
        assert uploading.finish(SPAM).startswith(b"250")
    assert [without_status(it.data) for it in hop.mail] == [HAM, SPAM]
    assert len([line for line in heard if line.startswith(b"MAIL")]) == 2


def test_an_envelope_is_repeated_whole_or_not_at_all(serve, hop):
    with Client(serve("--smtp", 0, "--relay", hop.port).ports["smtp"]) as client:
        for line in b"XFORWARD ADDR=127.0.0.9", b"MAIL FROM:<>", b"RCPT TO:" + BOB:
            client.say(line)
        hop.hang_up()
        assert client.say(b"RCPT TO:" + EVE).startswith(b"250")
        client.say(b"DATA")
        hop.hang_up()
        assert client.finish(HAM).startswith(b"250")
        client.begin(b"<>", [BOB, EVE])
        hop.answer = lambda line: b"550 gone" if EVE in line else None
        hop.hang_up()
        assert client.finish(HAM).startswith(b"451")
    envelope = [b"XFORWARD ADDR=127.0.0.9", b"MAIL FROM:<>", b"RCPT TO:" + BOB, b"RCPT TO:" + EVE]
    assert [it.commands for it in hop.mail] == [envelope]


def test_lmtp_offers_enhanced_status_codes_and_gives_them(serve, hop):
    with Client(serve("--lmtp", 0, "--relay", hop.port).ports["lmtp"], b"LHLO") as client:
        assert b"250-ENHANCEDSTATUSCODES\r\n" in client.offers
        assert not re.search(rb"2\.0\.0", client.banner + client.offers)
        replies = [client.send(HAM), *map(client.say, [b"NOOP", b"VRFY a", b"WHAT", b"QUIT"])]
    assert [it for it in replies if not re.match(rb"(\d)\d\d \1\.\d\.\d ", it)] == []
    assert with_status_codes(b"550-no\r\n550 5.1.1 never\r\n451") == (
        b"550-5.0.0 no\r\n550 5.1.1 never\r\n451 4.0.0 "
    )


@pytest.mark.parametrize(
    ("received", "expected"),
    [
        (b"from a (b [::1])\r\n\t(using TLS (1.3))\r\n\tby mx (Postfix) with ESMTPSA id 1", True),
        (b"from [10.0.0.1] (helo=a) by mx with esmtpa (Exim 4.96)", True),
        (b"from a by mx with UTF8SMTPSA", True),
        (b'from a by mx with ESMTPS id 1 for <"x by y with ESMTPA z"@example.org>', False),
        (b"from a (by x with ESMTPA) by mx with ESMTP\r\nReceived: by b with ESMTPA", False),
        (b"from by by with with ESMTPAX", False),
    ],
)
def test_who_counts_as_logged_in(received, expected):
    assert came_authenticated(b"X-Milter: a\r\nReceived: " + received + b"\r\n\r\n") == expected


@pytest.fixture
def bob_wants_it(db):
    """Bob, also called sales, has trained SPAM as good mail."""
    configure(db, 'aliases = { "bob@example.org" = ["sales@example.org"] }')
    with Filter.open(db, "bob@example.org") as bob:
        bob.train(SPAM, spam=False)
        assert bob.classify(SPAM).label != "spam"
    return db


def test_lmtp_gives_each_recipient_their_own_copy_and_reply(serve, hop, bob_wants_it):
    def send(port):
        with Client(port, b"LHLO") as client:
            first = client.send(SPAM, b"<>", [EVE, BOB, ANN, SALES])
            return [it[:3] for it in (first, *(client.reply() for _ in range(3)))]

    port = serve("--lmtp", 0, "--relay", hop.port, db=bob_wants_it).ports["lmtp"]
    assert send(port) == [b"250"] * 4
    for mail, user, recipients in zip(
        hop.mail, (None, "bob@example.org"), ([EVE, ANN], [BOB, SALES]), strict=True
    ):
        assert mail.commands[1:] == [b"RCPT TO:" + it for it in recipients]
        assert mail.data == with_verdict(SPAM, Filter.open(bob_wants_it, user).classify(SPAM))
    once = iter([b""])
    hop.answer = lambda line: next(once, None) if line == b"." else None
    assert send(port) == [b"451", b"250", b"451", b"250"]
    server = serve("--lmtp", 0, "--relay", hop.port, "--reject-below", 0, db=bob_wants_it)
    assert send(server.ports["lmtp"]) == [b"550", b"250", b"550", b"250"]
    assert len(hop.mail) == 4


def test_smtp_gives_its_one_copy_the_mildest_verdict(serve, hop, bob_wants_it):
    with Filter.open(bob_wants_it, "eve@example.org") as eve:
        eve.train(HAM, spam=True)
    server = serve("--smtp", 0, "--relay", hop.port, "--reject-below", 0, db=bob_wants_it)
    with Client(server.ports["smtp"]) as client:
        assert client.send(SPAM, b"<>", [EVE, ANN]).startswith(b"550")
        assert client.send(SPAM, b"<>", [EVE, SALES]).startswith(b"250")
        assert client.send(HAM, b"<>", [EVE, ANN]).startswith(b"250")
    assert [len(it.commands) for it in hop.mail] == [3, 3]
    assert hop.mail[1].data == with_verdict(HAM, Filter.open(bob_wants_it).classify(HAM))


@pytest.mark.parametrize(("name", "junked"), [(MILTER, set()), (CONTENT_FILTER, {b"eve"})])
def test_several_recipients_behind_postfix(name, junked, serve, bob_wants_it, open_folder):
    text, settings = postfix_recipe(name)
    serve(*serve_arguments(text), db=bob_wants_it)
    box = open_folder / "mail" / "box"
    with programs.postfix(open_folder, **settings) as port, Client(port) as client:
        assert client.send(SPAM, b"<>", [EVE, BOB]).startswith(b"250")
        wait_until(lambda: len(delivered(box)) == 2)
    spam = [it for it in delivered(box) if verdict_of(it) == "spam"]
    assert {re.search(rb"Delivered-To: (\w+)", it)[1] for it in spam} == junked
