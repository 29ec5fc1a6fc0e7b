"""A message that hangs or crashes the classifier, or a typo in the settings, stops no mail."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from crmpy import Filter
from crmpy.gateways import handover
from tests import faults
from tests.faults import CRASH, FAULTS, HANG
from tests.server.mail import HAM, SPAM, configure, made_up
from tests.server.support import Client, http, milter, spamd, verdict_of, wait_until, without_status

PROTOCOLS = "smtp", "lmtp", "milter", "spamd", "http-scan", "pipe"
IMPATIENT = (
    "from crmpy import cli; from crmpy.guard import child; child.LIMIT_SECONDS = 1; cli.main()"
)


@pytest.fixture
def server(serve, db, hop, tmp_path, monkeypatch):
    monkeypatch.setattr(handover, "GREETING_SECONDS", 60)
    monkeypatch.setattr(handover, "VERDICT_SECONDS", 60)
    configure(db, 'deny = ["denied.example"]\nhistory_days = 7')
    listeners = [f"--{name}=0" for name in PROTOCOLS[:-1]]
    environment = os.environ | faults.environment(tmp_path / "injected")
    options = {"command": [sys.executable, "-c", IMPATIENT], "env": environment}
    return serve(*listeners, "--relay", hop.port, "--allow-tell", db=db, **options)


def verdict_by(protocol, server, hop, db, message):
    """Where the protocol carries the message, it must come through unchanged."""
    message = b"X-Protocol: %b\r\n%b" % (protocol.encode(), message)
    port = server.ports.get(protocol.replace("-", "_"))
    if protocol == "http-scan":
        (symbol,) = json.loads(http(port, "/checkv2", message).text)["symbols"]
        return symbol.removeprefix("CRM114_").lower()
    if protocol == "milter":
        return milter(port, message).partition(b"X-CRM114-Status\0")[2].split()[0].decode().lower()
    if protocol == "spamd":
        tagged = spamd(port, "PROCESS", message).partition(b"\r\n\r\n")[2]
    elif protocol == "pipe":
        tagged = b"".join(handover.tagged(str(db), None, message))
    else:
        with Client(port, b"LHLO" if protocol == "lmtp" else b"EHLO") as client:
            assert client.send(message).startswith(b"250")
        (tagged,) = [it.data for it in list(hop.mail) if without_status(it.data) == message]
    assert without_status(tagged) == message
    return verdict_of(tagged)


@pytest.mark.parametrize(("fault", "size"), [*((it, 0) for it in FAULTS), ("crash", 70_000)])
def test_every_protocol_passes_it_as_unsure_and_judges_the_rest(server, hop, db, fault, size):
    bad = made_up(True, 5, size) + FAULTS[fault] + b"\r\n"
    mail = {bad: "unsure", SPAM: "spam", HAM: "good"}
    jobs = [(protocol, message) for protocol in PROTOCOLS for message in mail]
    with ThreadPoolExecutor(len(jobs)) as pool:
        verdicts = list(pool.map(lambda it: verdict_by(it[0], server, hop, db, it[1]), jobs))
    assert verdicts == [mail[message] for _, message in jobs]
    server.stop()
    assert server.log.count("the classifier failed") == len(PROTOCOLS)
    assert "inject" not in server.log


def test_a_hang_holds_up_neither_the_next_message_nor_sigterm(server):
    port = server.ports["spamd"]
    with ThreadPoolExecutor(2) as pool:
        hung = [
            pool.submit(spamd, port, "REPORT", made_up(True, 1, it) + HANG) for it in (0, 70_000)
        ]
        wait_until(lambda: "took too long" in server.log)
        assert b"Spam: True" in spamd(port, "CHECK", SPAM)
        assert not hung[0].done()
        server.stop()
        assert all(b"UNSURE" in it.result() for it in hung)


def test_rules_still_apply_and_it_is_not_trained(server, db):
    port = server.ports["spamd"]
    Filter.open(db, "bob").add_rule("allow", "offers.example")
    denied = HAM.replace(b"example.com", b"denied.example")
    assert b"SPAM  ( -999.99 )" in spamd(port, "REPORT", denied + CRASH)
    assert b"GOOD ( 999.99 )" in spamd(port, "REPORT", SPAM + CRASH, "User: bob")
    lesson = "Message-class: spam", "Set: local", "User: eve"
    assert spamd(port, "TELL", SPAM + HANG, *lesson).startswith(b"SPAMD/1.0 75 ")
    assert b"DidSet" in spamd(port, "TELL", HAM, *lesson)


def test_a_typo_leaves_the_last_good_settings_in_force_also_in_new_helpers(server, db):
    port, settings = server.ports["spamd"], db / "crmpy.toml"
    good = settings.read_text().replace("denied.example", "example.com")
    settings.write_text(good)
    wait_until(lambda: b"Spam: True" in spamd(port, "CHECK", HAM))
    settings.write_text('histry_days = "\n' + good)
    spamd(port, "CHECK", SPAM + CRASH)
    for message in HAM, made_up(False, size=70_000):
        assert b"Spam: True" in spamd(port, "CHECK", message)
    said = [it for it in server.log.splitlines() if "last good settings" in it]
    assert said
    assert all(it[:2].isdigit() and "line 1" in it for it in said)
