"""rspamd's protocol, with the real rspamc."""

import json
import subprocess

from crmpy.web.rspamd import zstd
from tests.history.support import rows
from tests.server.mail import HAM, SPAM, made_up
from tests.support import program
from tests.web.support import BOB, Site, label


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
    for body, status in (zstd.compress(bytes(50 << 20)), 413), (b"not zstd", 400):
        assert site.ask("/checkv2", body, Password=True, Compression="zstd").status == status
    named_file = site.ask("/learnspam", b"", Password=True, File=str(site.db / "crmpy.toml"))
    assert json.loads(named_file.text) == {"error": "the request holds no message"}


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
