"""What each gateway tells the history, and SpamAssassin's headers."""

import json

from crmpy import Filter
from crmpy.quarantine import storing as quarantine
from tests.history.support import rows
from tests.server.mail import HAM, SPAM, configure, made_up
from tests.server.programs import delivered
from tests.server.support import Client, http, milter, packet, spamd, verdict_of
from tests.support import crmpy


def test_every_gateway_records_once_and_writes_spam_headers(serve, db, hop):
    configure(db, "history_days = 7\nspam_headers = true")
    forged = b"X-Spam-Status: No\r\n" + SPAM
    tagged = [crmpy("filter", "--db", db, stdin=forged).stdout]
    listeners = [it for name in ("smtp", "lmtp", "spamd", "milter") for it in (f"--{name}", 0)]
    server = serve(*listeners, "--relay", hop.port, db=db)
    tagged.append(crmpy("filter", "--db", db, stdin=forged).stdout)
    large = forged + made_up(True, size=400_000)
    tagged.append(spamd(server.ports["spamd"], "PROCESS", large, "User: Bob+a@example.org"))
    for name, hello in ("smtp", b"EHLO"), ("lmtp", b"LHLO"):
        with Client(server.ports[name], hello) as client:
            client.send(forged)
        tagged.append(hop.mail[-1].data)
    edits = milter(server.ports["milter"], forged)
    server.stop()

    for message in tagged:
        assert b"\nX-Spam-Flag: YES\r\nX-Spam-Status: Yes" in message
        assert b"X-Spam-Status: No" not in message
    assert packet(b"m", b"\0\0\0\1x-spam-status\0\0") in edits
    assert packet(b"h", b"X-Spam-Flag\0 YES\0") in edits
    printed = crmpy("log", "--db", db, "--json").stdout
    logged = [json.loads(line) for line in printed.splitlines()]
    assert sorted((it["gateway"], it["outcome"], it["user"] or "") for it in logged) == [
        ("lmtp", "relayed", "bob@example.org"),
        ("milter", "tagged", "bob@example.org"),
        ("pipe", "tagged", ""),
        ("pipe", "tagged", ""),
        ("smtp", "relayed", "bob@example.org"),
        ("spamd", "judged", "bob@example.org"),
    ]
    assert len({it["subject"] for it in logged}) == 1


def test_released_mail_passes_a_deny_rule_on_its_way_back(serve, db, hop, tmp_path):
    Filter.open(db).add_rule("deny", "example.com")
    options = "--quarantine", tmp_path / "kept", "--subject-tag", "[S]"
    port = serve("--smtp", 0, "--relay", hop.port, *options, db=db).ports["smtp"]
    with Client(port) as client:
        assert client.send(HAM).startswith(b"250")
    (held,) = delivered(tmp_path / "kept")
    assert b"[S]" not in held
    assert quarantine.RECIPIENT_FIELD + b": <bob@example.org>" in held
    (name,) = [it.name for it in (tmp_path / "kept/new").iterdir()]
    crmpy("quarantine", "release", name, "--db", db, "--relay", port)
    assert [verdict_of(it.data) for it in hop.mail] == ["good"]
    assert delivered(tmp_path / "kept") == []


def test_mail_that_is_too_large_or_deferred_has_a_row_with_the_reason(serve, db, hop):
    configure(db, "history_days = 7")
    listeners = [it for name in ("smtp", "spamd", "milter", "http-scan") for it in (f"--{name}", 0)]
    server = serve(*listeners, "--relay", hop.port, "--max-size", "20K", db=db)
    ports = server.ports
    large = [made_up(False, number, size=30_000) for number in range(2)]
    milter(ports["milter"], large[0])
    spamd(ports["spamd"], "CHECK", large[0])
    http(ports["http_scan"], "/checkv2", large[0])
    with Client(ports["smtp"]) as client:
        assert client.send(large[1])[:3] == b"552"
        hop.answer = lambda line: b"550 5.7.0 not today" if line == b"." else None
        assert client.send(HAM)[:3] == b"550"
        hop.answer = lambda line: b"452 4.3.1 no room" if line.startswith(b"MAIL") else None
        assert client.send(HAM, b"<early@example.com>")[:3] == b"452"
        hop.stop()
        assert client.send(HAM, b"<late@example.com>")[:3] == b"451"
    server.stop()
    found = rows(db)[::-1]
    assert [(it.gateway, it.outcome) for it in found] == [
        *((name, "refused") for name in ("milter", "spamd", "http", "smtp", "smtp")),
        *[("smtp", "deferred")] * 2,
    ]
    assert all("limit" in it.detail for it in found[:4])
    assert [bool(it.subject) for it in found] == [True, False, False, True, True, False, False]
    assert [it.detail for it in found[4:6]] == ["550 5.7.0 not today", "452 4.3.1 no room"]
    assert f"the next hop 127.0.0.1:{hop.port}" in found[6].detail
