"""Releases, digests and retries through a running filter, whose rules deny their senders."""

import subprocess

import pytest

from crmpy import Filter
from crmpy.quarantine.held import Quarantine
from crmpy.quarantine.release import release
from tests.history.support import rows
from tests.quarantine.test_digest import SETTINGS
from tests.server import programs
from tests.server.mail import HAM
from tests.server.support import Client, verdict_of, wait_until
from tests.support import crmpy, program
from tests.web.support import BOB, EVE, hold, label


@pytest.fixture(autouse=True)
def denied(db, site):
    for domain in "example.com", "example.org":
        Filter.open(db).add_rule("deny", domain)


@pytest.mark.parametrize(("protocol", "hello"), [("--smtp", b"EHLO"), ("--lmtp", b"LHLO")])
def test_only_the_released_delivery_passes(db, site, hop, serve, protocol, hello):
    release(Filter.open(db), site, hold(db, site.quarantine, HAM, [BOB, EVE]))
    released = hop.mail.pop().data
    server = serve(protocol, 0, "--relay", hop.port, "--quarantine", site.quarantine, db=db)

    def is_delivered(message, recipient, expected=b"250"):
        hop.mail.clear()
        with Client(server.ports[protocol[2:]], hello) as client:
            assert client.send(message, recipients=[f"<{recipient}>".encode()])[:3] == expected
        passed = [verdict_of(it.data) for it in hop.mail] == ["good"]
        assert sum(it.data.count(b"X-CRM114-Pass") for it in hop.mail) == passed
        return passed

    assert not is_delivered(HAM, BOB)
    assert not is_delivered(released, "kim@example.org")
    hop.answer = lambda line: b"451 later" if line.startswith(b".") else None
    assert not is_delivered(released, BOB, b"451")
    hop.answer = lambda line: None
    assert [is_delivered(released, it) for it in (BOB, BOB, EVE, EVE)] == [True, False] * 2
    assert Quarantine(site.quarantine, str(db)).count() == 4


def test_postfix_and_then_spamc_pass_a_release_and_a_digest(db, site, serve, open_folder):
    with (db / "crmpy.toml").open("a") as settings:
        settings.write(SETTINGS)
    server = serve("--milter", 0, "--spamd", 0, "--quarantine", site.quarantine, db=db)
    box, milter = (
        open_folder / "mail/box",
        f"smtpd_milters = inet:127.0.0.1:{server.ports['milter']}",
    )
    with programs.postfix(open_folder, main=milter) as port, Client(port) as client:
        assert client.send(HAM).startswith(b"250")
        (held,) = Quarantine(site.quarantine, str(db)).messages()
        crmpy("digest", "--db", db, "--relay", port)
        crmpy("quarantine", "release", "--db", db, "--relay", port, held.id)
        wait_until(lambda: len(programs.delivered(box)) == 2)
    spamc = [program("spamc"), "-x", "-d", "127.0.0.1", "-p", str(server.ports["spamd"]), "-u"]
    for message in programs.delivered(box):
        done = subprocess.run([*spamc, "bob"], input=message, capture_output=True, check=True)
        assert verdict_of(done.stdout) == "good"
    server.stop()
    assert [(it.verdict, it.outcome) for it in rows(db)] == [
        ("good", "tagged"),
        ("spam", "released"),
    ]
    (digest,) = [it for it in programs.delivered(box) if b"held as spam" in it]
    crmpy("train", "--spam", "--db", db, stdin=digest)
    crmpy("train", "--spam", "--db", db, stdin=digest + b"Buy now.\n")
    assert [label(db, it) for it in (digest, digest + b"Buy now.\n")] == [None, True]


def test_mail_that_is_turned_away_has_one_row_with_the_reason(db, hop, serve):
    server = serve("--smtp", 0, "--relay", hop.port, "--max-size", "100K", db=db)

    def send(message):
        with Client(server.ports["smtp"]) as client:
            return client.send(message)[:3]

    for step in b"MAIL", b"RCPT", b".", b"MAIL":
        hop.answer = lambda line, step=step: b"" if line.startswith(step) else None
        assert send(HAM) == b"451"
        wait_until(lambda: rows(db))
        assert [(it.outcome, "next hop" in it.detail) for it in rows(db)] == [("deferred", True)]
    hop.answer = lambda line: None
    assert [send(HAM), send(HAM + b"more\r\n" * 30_000)] == [b"250", b"552"]
    server.stop()
    large, retried = rows(db)
    assert (retried.outcome, retried.attempts) == ("relayed", 5)
    assert (large.verdict, large.outcome, large.subject) == ("unjudged", "refused", retried.subject)
    assert "552" in large.detail
