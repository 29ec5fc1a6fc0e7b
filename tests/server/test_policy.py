"""The same message and envelope meet the same fate by every protocol that can bring it about."""

import json
import shutil
import struct
from typing import NamedTuple

import pytest

from crmpy import Filter
from crmpy.quarantine.storing import RECIPIENT_FIELD
from tests.server.mail import HAM, SPAM, configure
from tests.server.support import Client, NextHop, Server, http, milter, spamd, verdict_of

# By their own rules, Ann allows all the spam, Eve denies the vile, and Dan denies the good.
ANN, BOB, DAN, EVE = (f"{name}@example.org" for name in ("ann", "bob", "dan", "eve"))
VILE = SPAM.replace(b"deals@offers.example", b"vile@offers.example")
LOGIN = b"Received: from a by b with ESMTPSA id 1\r\n"
GOOD, TAGGED, SPARED, HELD, REJECTED = "good", "tagged as spam", "spared", "held", "rejected"
# What a protocol does in place of what it cannot do.
INSTEAD = {"http": {HELD: TAGGED}, "spamd": {HELD: TAGGED, REJECTED: TAGGED}}


class Case(NamedTuple):
    message: bytes
    # For recipients who share one copy, and where it differs, for LMTP.
    shared: dict[str, str]
    each: dict[str, str] | None = None
    login: bool = False


CASES = {
    "good mail": Case(HAM, {BOB: GOOD}),
    "spam": Case(SPAM, {BOB: HELD}),
    "spam below the limit": Case(VILE, {EVE: REJECTED}),
    "spam from a login": Case(SPAM, {BOB: SPARED}, login=True),
    "the worst spam from a login": Case(VILE, {EVE: SPARED}, login=True),
    "the mildest verdict": Case(VILE, {BOB: HELD, EVE: HELD}, {BOB: HELD, EVE: REJECTED}),
    "one's own allow": Case(SPAM, {ANN: GOOD}),
    "another's allow": Case(SPAM, {BOB: HELD, ANN: GOOD}),
    "an allow and a deny": Case(VILE, {ANN: GOOD, EVE: HELD}, {ANN: GOOD, EVE: REJECTED}),
    "one's own deny": Case(HAM, {DAN: REJECTED}),
    "another's deny": Case(HAM, {DAN: GOOD, BOB: GOOD}, {DAN: REJECTED, BOB: GOOD}),
}


@pytest.fixture(scope="module")
def site(trained, tmp_path_factory):
    folder, hop = tmp_path_factory.mktemp("policy"), NextHop()
    db = shutil.copytree(trained, folder / "db", ignore=shutil.ignore_patterns("socket"))
    configure(db, "spam_headers = true")
    Filter.open(db, ANN).add_rule("allow", "offers.example")
    Filter.open(db, DAN).add_rule("deny", "example.com")
    Filter.open(db, EVE).add_rule("deny", "vile@offers.example")
    listeners = [f"--{name}=0" for name in ("smtp", "lmtp", "milter", "spamd", "http-scan")]
    options = "--reject-below", -900, "--quarantine", folder / "held", "--subject-tag", "[S]"
    server = Server(["--db", db, *listeners, "--relay", hop.port, *options], folder / "log")
    yield server.ports, hop, folder / "held/new"
    server.stop()
    hop.stop()


def fate_of_copy(label, text):
    marks = {b"[S]" in text, b"X-Spam-Flag" in text}
    assert len(marks) == 1
    return GOOD if label == "good" else TAGGED if marks.pop() else SPARED


def by_proxy(name, site, case):
    ports, hop, _ = site
    hop.mail.clear()
    recipients = [b"<%b>" % it.encode() for it in case.shared]
    with Client(ports[name], b"LHLO" if name == "lmtp" else b"EHLO") as client:
        first = client.send(LOGIN * case.login + case.message, recipients=recipients)
        replies = [first, *(client.reply() if name == "lmtp" else first for _ in recipients[1:])]
    fates = {to: REJECTED for to, it in zip(case.shared, replies, strict=True) if it[:3] == b"550"}
    for mail in hop.mail:
        takers = [it[9:-1].decode() for it in mail.commands if it.startswith(b"RCPT")]
        fates |= dict.fromkeys(takers, fate_of_copy(verdict_of(mail.data), mail.data))
    return fates


def by_milter(_, site, case):
    answer = milter(site[0]["milter"], case.message, case.shared, "al" if case.login else None)
    if b"550 5.7.1" in answer:
        return dict.fromkeys(case.shared, REJECTED)
    if answer.endswith(struct.pack("!Ic", 1, b"d")):
        return {}
    fate = fate_of_copy("good" if b"GOOD" in answer else "spam", answer)
    return {to: fate for to in case.shared if b"-<%b>" % to.encode() not in answer}


def by_http(_, site, case):
    login = {"User": "al"} if case.login else {}
    reply = json.loads(
        http(site[0]["http_scan"], "/checkv2", case.message, case.shared, **login).text
    )
    if reply["action"] == "reject":
        return dict.fromkeys(case.shared, REJECTED)
    label = "good" if "CRM114_GOOD" in reply["symbols"] else "spam"
    assert (reply["action"] == "no action") == (label == "good" or case.login)
    return dict.fromkeys(case.shared, fate_of_copy(label, json.dumps(reply).encode()))


def by_spamd(_, site, case):
    texts = {
        to: spamd(site[0]["spamd"], "PROCESS", case.message, f"User: {to}") for to in case.shared
    }
    return {to: fate_of_copy(verdict_of(text), text) for to, text in texts.items()}


WAYS = {"smtp": by_proxy, "lmtp": by_proxy, "milter": by_milter, "http": by_http, "spamd": by_spamd}


@pytest.mark.parametrize(
    ("name", "protocol"),
    # spamd is not told of logins.
    [(name, it) for name in CASES for it in WAYS if not (CASES[name].login and it == "spamd")],
)
def test_every_protocol_decides_alike(site, name, protocol):
    case = CASES[name]
    wanted = (case.each or case.shared) if protocol in ("lmtp", "spamd") else case.shared
    if protocol == "http" and {HELD, GOOD} <= set(wanted.values()):
        # It has one answer. Ann's copy is not refused, but her rule does not speak for the other.
        wanted = dict.fromkeys(wanted, TAGGED)
    wanted = {to: INSTEAD.get(protocol, {}).get(fate, fate) for to, fate in wanted.items()}
    fates = WAYS[protocol](protocol, site, case)
    for path in site[2].iterdir():
        held = path.read_bytes()
        path.unlink()
        holders = [to for to in case.shared if b"%b: <%b>" % (RECIPIENT_FIELD, to.encode()) in held]
        assert not fates.keys() & holders
        fates |= dict.fromkeys(holders, HELD)
    assert fates == wanted
