"""filters/rspamd-clients. Exim, OpenSMTPD's filter and curl are real; Maddy's request is a copy."""

import json
import re
import shlex
import subprocess
import time
from http.client import HTTPConnection

from crmpy import Filter, Lesson
from crmpy.database.read.snapshot import RECHECK_SECONDS
from tests.server import programs
from tests.server.mail import FORGED, HAM, NEWSLETTERS, SPAM, configure
from tests.server.programs import recipe, serve_arguments
from tests.server.support import Client, free_port, verdict_of
from tests.server.test_recipes import BOB, EVE, HARD_HAM, LARGE_SPAM, assert_delivered, stored
from tests.support import program


def test_exim(serve, db, open_folder):
    configure(db, 'deny = ["birds.example"]')
    text = recipe("rspamd-clients/exim.conf", {"11333": free_port()})
    server = serve(*serve_arguments(text), "--reject-below", -900, db=db)
    with programs.exim(open_folder, text) as port, Client(port) as client:
        assert client.send(FORGED + SPAM).startswith(b"250")
        assert client.send(HARD_HAM, b"<>").startswith(b"250")
        assert client.send(LARGE_SPAM, b"<>", [EVE]).startswith(b"250")
        assert client.send(NEWSLETTERS[0], b"<>", [BOB, EVE]).startswith(b"550")
        expected = {SPAM: "spam", HARD_HAM: "good", LARGE_SPAM: "spam"}
        assert_delivered(open_folder / "mail" / "box", expected)
        server.stop()
        assert re.findall('user="(.*?)"', server.log) == ["bob@example.org"] * 2 + [
            "eve@example.org"
        ]
        assert client.send(HAM).startswith(b"451")


def through_filter(command, message):
    """As smtpd speaks to its filter. Gives the message that comes out, and the last word."""
    event = "|0.6|1.0|smtp-in|{}|1|{}\n".format
    lines = ["config|ready\n", "report" + event("link-connect", "a|pass|192.0.2.1:1|192.0.2.2:25")]
    for name, facts in (
        ("begin", ""),
        ("mail", "|ok|a@example.com"),
        ("rcpt", "|ok|bob@example.org"),
    ):
        lines.append("report" + event(f"tx-{name}", f"2{facts}"))
    lines += [
        "filter" + event("data-line", f"3|{it}") for it in [*message.decode().splitlines(), "."]
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:
        print(*lines, sep="", end="", file=it.stdin, flush=True)
        said = iter(it.stdout.readline, "filter-dataline|1|3|.\n")
        text = "".join(line.split("|", 3)[3] for line in said if line.startswith("filter-data"))
        print("filter" + event("commit", "4|"), end="", file=it.stdin, flush=True)
        return text.encode(), it.stdout.readline().split("|", 3)[3].strip()


def test_opensmtpd(serve, db, tmp_path):
    text = recipe("rspamd-clients/smtpd.conf", {"11333": free_port()})
    name, *arguments = shlex.split(re.search('proc-exec "(.*)"', text)[1])
    command = [program(f"/usr/libexec/opensmtpd/{name}"), *arguments]
    serve(*serve_arguments(text), db=db)
    for message, label in (SPAM, "spam"), (HAM, "good"):
        tagged, result = through_filter(command, FORGED + message)
        assert (verdict_of(tagged), result) == (label, "proceed")
        assert (b"X-Spam: yes" in tagged) == (label == "spam")
        assert tagged.endswith(stored(message))
    db.rename(tmp_path / "away")
    time.sleep(2 * RECHECK_SECONDS)
    assert through_filter(command, HAM)[1].startswith("reject|451")


def test_maddys_request(serve):
    """It sends the message in chunks, with no password, and reads the action and the score."""
    text = recipe("rspamd-clients/maddy.conf", {"11333": free_port()})
    serve(*serve_arguments(text))
    connection = HTTPConnection(re.search(r"api_path http://(\S+)", text)[1], timeout=60)
    headers = {"Pass": "all", "User-Agent": "maddy", "MTA-Tag": "maddy", "Queue-ID": "5e1f"}
    headers |= {"From": "", "Rcpt": "bob@example.org", "IP": "192.0.2.1", "Accept-Encoding": "gzip"}
    for message, action in (SPAM, "add header"), (HAM, "no action"):
        connection.request("POST", "/checkv2", iter([message[:50], message[50:]]), headers)
        reply = json.load(connection.getresponse())
        assert (reply["action"], type(reply["score"])) == (action, float)


def test_mailcows_learning_scripts(serve, db, open_folder):
    program("curl")
    places = {"/var/lib/rspamd": open_folder, "/etc/dovecot/crmpy-token": db / "http-token"}
    text = recipe("rspamd-clients/rspamd-pipe", places)
    server = serve(*serve_arguments(text), db=db)

    def learn(label):
        (script := open_folder / f"rspamd-pipe-{label}").write_text(text)
        user = {"USER": "bob@example.org", "PATH": "/usr/bin:/bin"}
        return subprocess.run(["sh", script], input=HAM, env=user).returncode

    for label in "spam", "ham":
        assert learn(label) == 0
        learned = Filter.open(db, "bob@example.org").label_of(Lesson(HAM, None).identity)
        assert learned == (label == "spam")
    (db / "http-token").write_text("stale")
    assert learn("spam") != 0
    server.stop()
    assert "http refused client=unix" in server.log
