"""What each gateway tells the history, and SpamAssassin's headers."""

import json

from crmpy import Filter
from crmpy.quarantine import storing as quarantine
from tests.server.mail import HAM, SPAM, configure, made_up
from tests.server.programs import delivered
from tests.server.support import Client, connect, read_all, spamd, verdict_of
from tests.server.test_codecs import negotiation, packet
from tests.support import crmpy


def through_the_milter(port, message):
    """As a mock of the MTA. Gives the packets that follow the negotiation."""
    header, _, body = message.partition(b"\r\n\r\n")
    fields = [packet(b"L", it.replace(b":", b"\0", 1) + b"\0") for it in header.split(b"\r\n")]
    envelope = [packet(b"M", b"<a@example.com>\0"), packet(b"R", b"<bob@example.org>\0")]
    connection = connect(port)
    connection.sendall(b"".join([negotiation(0x1FFFFF), *envelope, *fields, packet(b"E", body)]))
    connection.sendall(packet(b"Q"))
    return read_all(connection)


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
    edits = through_the_milter(server.ports["milter"], forged)
    server.stop()

    for message in tagged:
        assert b"\nX-Spam-Flag: YES\r\nX-Spam-Status: Yes" in message
        assert b"X-Spam-Status: No" not in message
    assert packet(b"m", b"\0\0\0\1x-spam-status\0\0") in edits
    assert packet(b"h", b"X-Spam-Flag\0 YES\0") in edits
    printed = crmpy("log", "--db", db, "--json").stdout
    rows = [json.loads(line) for line in printed.splitlines()]
    assert sorted((it["gateway"], it["outcome"], it["user"] or "") for it in rows) == [
        ("lmtp", "relayed", "bob@example.org"),
        ("milter", "tagged", "bob@example.org"),
        ("pipe", "tagged", ""),
        ("pipe", "tagged", ""),
        ("smtp", "relayed", "bob@example.org"),
        ("spamd", "judged", "bob@example.org"),
    ]
    assert len({it["subject"] for it in rows}) == 1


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
