"""A pass lets one delivery through, and nothing else."""

import time

import pytest

from crmpy.history.outcomes import RETRY_SECONDS
from crmpy.mail.splice import with_verdict, without_verdict
from crmpy.quarantine.passes import expire_passes, find_pass, issue_pass
from crmpy.server.policy import ExtraMarks
from crmpy.server.tagging import tagged_header
from crmpy.settings.aliases import Aliases
from crmpy.verdict import RULE_PR, Verdict
from tests.history.support import letter

ANN, BOB, EVE = "ann@example.com", "bob@example.org", "eve@example.org"
MESSAGE = letter("offer", body="From here on, a long line.")


@pytest.fixture
def sent(tmp_path):
    aliases = Aliases({"robert": [BOB]})
    terms = {"reason": "released", "resolve_alias": aliases.resolve, "spam_headers": False}
    return issue_pass(str(tmp_path), MESSAGE, ANN, [BOB, EVE], **terms)[0]


@pytest.fixture
def passed(tmp_path):
    def recipients_who_pass(message, recipients=(BOB,), gateway="smtp", sender=ANN):
        found = find_pass(str(tmp_path), message, gateway, sender, recipients)
        return found and list(found.recipients)

    return recipients_who_pass


def test_it_survives_what_mail_servers_do(sent, passed):
    changed = sent.replace(b"\nFrom here", b"\n>From here").replace(b"long ", b"long\n ")
    changed = b"Received: by mx\nMessage-ID: <new@mx>\n" + changed
    assert passed(changed.replace(b"\n", b"\r\n"), ["Bob+x@example.org"])
    assert passed(sent, sender="SRS0=aB=7Q=example.com=ann@example.org")


def test_nothing_else_passes(sent, passed):
    token = sent.split(b"Pass: ")[1][:32]
    for message in (
        MESSAGE,
        sent.replace(token, b"0" * 32),
        sent.replace(token, b"../passes/" + token[:31]),
        sent.replace(b"X-CRM114-Pass", b"X-Other"),
        sent.replace(b"offer", b"other"),
        sent.replace(b"<ann@", b"<sue@"),
        sent + b"More.\n",
    ):
        assert [passed(message, gateway=it) for it in ("smtp", "milter", "spamd")] == [None] * 3
    assert passed(sent, sender="sue@example.com") is None
    for recipients in ["kim@example.org"], ["bob@example.com"], [BOB, "kim@example.org"]:
        assert passed(sent, recipients) is passed(sent, recipients, "spamd") is None
    assert passed(sent, ["kim@example.org", BOB], "lmtp") == [BOB]


def test_it_passes_retries_until_it_is_spent_for_each_recipient(sent, passed, tmp_path):
    assert passed(sent, [BOB, EVE]) == passed(sent, [BOB, EVE]) == [BOB, EVE]
    find_pass(str(tmp_path), sent, "smtp", ANN, [BOB, EVE]).spend([BOB])
    assert (passed(sent), passed(sent, [EVE])) == (None, [EVE])


def test_the_mailbox_passes_what_the_first_filter_passed(sent, passed, tmp_path):
    found = find_pass(str(tmp_path), sent, "smtp", ANN, [BOB])
    found.spend([BOB])
    onward = tagged_header(sent, found.verdict, ExtraMarks(pass_token=found.token.encode()))
    for login in BOB, "bob", "robert":
        assert passed(onward, [login], "spamd", None) == [login]
    assert passed(onward, [], "pipe", None) == []
    assert passed(onward, ["kim"], "spamd", None) is None
    assert passed(without_verdict(onward), [BOB], "spamd", None) is None


def test_a_mail_server_may_expand_that_delivery_but_not_a_copy(sent, passed):
    hop = b"Received: from a (a [192.0.2.1])\n\tby mx with ESMTP id 1\n\tfor <%b>; 2 Mar 2026\n"
    hop, other = hop % BOB.encode(), hop % b"kim@example.org"
    delivery = b"Received: from mx by mx with LMTP id 2 for <kim>; 2 Mar 2026\n"
    for above in hop, delivery + hop:
        assert passed(above + sent, ["kim"], "spamd", None) == ["kim"]
    # Its recipient has the token, and may send the message on.
    for above in other, other + hop, delivery + other + hop, b"Received: by mx\n" + hop, delivery:
        assert passed(above + sent, ["kim"], "spamd", None) is None
    assert passed(hop + sent, ["kim@example.org"], "milter") is None
    # What a filter that did not honour the pass leaves, even if an allow rule decided.
    copy = with_verdict(hop + sent, Verdict("good", RULE_PR))
    assert passed(copy, ["kim"], "spamd", None) is passed(copy, [BOB], "spamd", None) is None


def test_it_expires_and_holds_no_address(sent, passed, tmp_path, monkeypatch):
    (path,) = (tmp_path / "passes").iterdir()
    assert b"example" not in path.read_bytes()
    later = time.time() + RETRY_SECONDS + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert passed(sent) is None
    expire_passes(str(tmp_path))
    assert not path.exists()
