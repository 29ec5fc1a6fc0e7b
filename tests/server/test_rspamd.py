"""rspamd's protocol, with the real rspamc."""

import json
import subprocess
import time

import pytest

from crmpy.database.read.snapshot import RECHECK_SECONDS
from crmpy.server.protocols.http.compression import zstd
from tests.history.support import rows
from tests.server.mail import HAM, SPAM, configure, made_up
from tests.server.support import http, spamd, wait_until
from tests.support import program
from tests.web.support import BOB, Site, label


@pytest.fixture
def site(serve, db):
    configure(db, "history_days = 30")
    return Site(
        db, None, serve("--http", 0, "--http-scan", 0, "--allow-tell", "--max-size", "1M", db=db)
    )


def rspamc(site, message, *arguments, password=None):
    command = [program("rspamc"), "-h", f"127.0.0.1:{site.port}", "-P", password or site.token]
    done = subprocess.run([*command, "-t", "60", *arguments], input=message, capture_output=True)
    return done.returncode, (done.stdout + done.stderr).decode()


def test_rspamc_judges(site):
    code, printed = rspamc(site, SPAM, "-F", "a@example.com", "-r", BOB)
    assert code == 0
    for line in "Action: add header", "Spam: true", "Symbol: CRM114_SPAM", "Message-ID: 1000.deals":
        assert line in printed
    good = json.loads(rspamc(site, HAM, "--json", "--compressed")[1])
    assert (good["action"], good["score"] < 0 < good["required_score"]) == ("no action", True)
    assert "X-Spam: yes" in rspamc(site, made_up(True, size=300_000), "--mime")[1]
    assert "401" in rspamc(site, HAM, password="wrong")[1]
    site.server.stop()
    assert site.server.log.count("http refused") == 1
    assert [(it.gateway, it.verdict, it.user) for it in rows(site.db)] == [
        ("http", "spam", ""),
        ("http", "good", ""),
        ("http", "spam", BOB),
    ]


def test_rspamc_trains(site):
    message = made_up(False, 7100)
    rspamc(site, message, "-d", BOB)
    assert rspamc(site, message, "learn_spam", password="wrong")[0] != 0
    for _ in range(2):
        code, printed = rspamc(site, message, "-d", BOB, "learn_spam")
        assert (code, "success = true" in printed) == (0, True)
    assert (label(site.db, message, BOB), label(site.db, message)) == (True, None)
    assert rows(site.db)[0].correction == "spam"
    assert rspamc(site, message, "learn_ham")[0] == 0
    assert label(site.db, message) is False


def test_other_clients(site):
    assert site.ask(f"/checkv2?password={site.token}", iter([HAM[:9], HAM[9:]])).status == 200
    two_frames = zstd.compress(SPAM[:99]) + zstd.compress(SPAM[99:])
    cases = {zstd.compress(bytes(50 << 20)): 413, b"not zstd": 400, two_frames[:-3]: 400}
    cases[zstd.compress(b"") * 1000 + two_frames] = 400
    for name in "Compression", "Content_Encoding":
        for body, status in cases.items():
            assert site.ask("/checkv2", body, Password=True, **{name: "zstd"}).status == status
        assert (
            "CRM114_SPAM" in site.ask("/checkv2", two_frames, Password=True, **{name: "zstd"}).text
        )
    assert site.ask("/checkv2", HAM, Password=True, Content_Encoding="br").status == 415
    named_file = site.ask("/learnspam", b"", Password=True, File=str(site.db / "crmpy.toml"))
    assert json.loads(named_file.text) == {"error": "the request holds no message"}


def test_the_scanning_address_needs_no_token_and_does_nothing_else(site):
    port = site.server.ports["http_scan"]
    scanned = subprocess.run(
        [program("rspamc"), "-h", f"127.0.0.1:{port}", "-t", "60"], input=SPAM, capture_output=True
    )
    assert b"Action: add header" in scanned.stdout
    for path in "/learnspam", "/learnham", "/", "/history", "/sign-in", "/metrics":
        assert http(port, path, HAM, Password=site.token).status == 403
    assert http(port, "/checkv2", HAM, Origin="http://other.example").status == 403
    assert b"Spam: True" in spamd(port, "CHECK", SPAM)
    told = spamd(port, "TELL", HAM, "Message-class: spam", "Set: local")
    assert (told[:13], label(site.db, HAM)) == (b"SPAMD/1.0 77 ", None)
    wait_until(lambda: site.server.log.count(" refused ") == 8)


def test_mail_waits_while_the_database_is_away(site, tmp_path):
    site.db.rename(tmp_path / "away")
    time.sleep(2 * RECHECK_SECONDS)
    reply = http(site.server.ports["http_scan"], "/checkv2", HAM)
    assert (reply.status, json.loads(reply.text)["action"]) == (503, "soft reject")
    assert str(site.db) not in reply.text


def test_the_actions_follow_the_servers_options(serve, db):
    (db / "crmpy.toml").write_text('deny = ["example.com"]\n' + (db / "crmpy.toml").read_text())
    server = serve("--http", 0, "--reject-below", -500, "--subject-tag", "[S]", db=db)

    def reply(message, **headers):
        return json.loads(
            Site(db, None, server).ask("/checkv2", message, Password=True, **headers).text
        )

    assert reply(HAM)["action"] == "reject"
    assert reply(HAM, User="alice")["action"] == "no action"
    assert (reply(SPAM)["action"], reply(SPAM)["subject"][:4]) == ("rewrite subject", "[S] ")
