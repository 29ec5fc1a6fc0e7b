"""The files in filters/, run by the real programs. Ports and paths are changed, and sizes
unless CRMPY_SOAK is set.
"""

import mailbox
import os
import pty
import re
import select
import shlex
import shutil
import socket
import subprocess

import pytest

from crmpy import Filter, Lesson
from tests.server import programs
from tests.server.mail import FORGED, HAM, SPAM, configure, made_up
from tests.server.programs import delivered, recipe, serve_arguments
from tests.server.support import (
    Client,
    free_port,
    spamd,
    verdict_of,
    wait_until,
    without_status,
)
from tests.support import ROOT, program

HARD_HAM = HAM + b".\r\n..\r\n" + "größe\r\n".encode() + b"long " * 1000 + b"\r\n"
LARGE_SPAM = made_up(True, size=700_000)
BOB, EVE = b"<bob@example.org>", b"<eve@example.org>"
MILTER, CONTENT_FILTER = "milter.sh", "content-filter.master.cf"
POSTFIX_RECIPES = [MILTER, CONTENT_FILTER, "proxy-filter.master.cf"]


def stored(message):
    return message.replace(b"\r\n", b"\n")


def assert_delivered(maildir, verdicts):
    """Each message arrived once, under the MTA's own headers, with the verdict given for it."""
    wait_until(lambda: len(delivered(maildir)) >= len(verdicts))
    arrived = [(verdict_of(it), without_status(it)) for it in delivered(maildir)]
    assert len(arrived) == len(verdicts)
    for message, verdict in verdicts.items():
        assert [label for label, text in arrived if text.endswith(stored(message))] == [verdict]


def send(port, message):
    with Client(port) as client:
        return client.send(message)[:3]


def postfix_recipe(name):
    """Its text, and the keyword for `programs.postfix` that says what it is."""
    ports = ["7831"] if name == MILTER else ["7832", "7833"]
    text = recipe(f"postfix/{name}", {port: free_port() for port in ports})
    return text, {"script" if name == MILTER else "master": text}


@pytest.mark.parametrize("name", POSTFIX_RECIPES)
def test_postfix(name, serve, open_folder):
    text, settings = postfix_recipe(name)
    server = serve(*serve_arguments(text))
    box = open_folder / "mail" / "box"
    with programs.postfix(open_folder, **settings) as port:
        with Client(port, source="127.0.0.7") as client:
            assert client.send(HAM, b"<>", [b"<other@example.net>"])[:1] in b"45"
            client.say(b"RSET")
            forged = FORGED + FORGED.lower() + b"X-CRM114-Action: x\r\n" + SPAM
            assert client.send(forged, "<jörg@example.com> SMTPUTF8".encode()).startswith(b"250")
            assert client.send(HARD_HAM, b"<> BODY=8BITMIME RET=HDRS").startswith(b"250")
            assert client.send(LARGE_SPAM).startswith(b"250")
        assert_delivered(box, {SPAM: "spam", HARD_HAM: "good", LARGE_SPAM: "spam"})
        assert all(it.lower().count(b"x-crm114") == 1 for it in delivered(box))
        if "filter" in name:
            logged = (open_folder / "log").read_text()
            assert re.search(r"postfix/filtered/smtpd.*client=unknown\[127.0.0.7\]", logged)

        server.stop()
        with Client(port) as client:
            reply = client.send(HAM)
        if name.startswith("content"):
            assert reply.startswith(b"250")
            wait_until(lambda: "status=deferred" in (open_folder / "log").read_text())
            serve(*serve_arguments(text))
            subprocess.run([program("postqueue"), "-c", open_folder, "-f"], check=True)
            wait_until(lambda: len(delivered(box)) == 4)
        else:
            assert reply.startswith(b"4")
            assert len(delivered(box)) == 3


def test_after_the_queue_nothing_that_postfix_took_is_bounced(serve, open_folder):
    text, settings = postfix_recipe(CONTENT_FILTER)
    size = 70 << 20 if os.environ.get("CRMPY_SOAK") else 300_000
    serve(*serve_arguments(text), *["--max-size", "100K"] * (size < 64 << 20))
    hops = b"Received: from a by b; Mon, 4 Jan 2021 10:00:00 +0000\r\n" * 48
    message = hops + made_up(False, size=size)
    with programs.postfix(
        open_folder, main=f"message_size_limit={len(message)}", **settings
    ) as port:
        # The largest that it will take, to within less than the trip adds.
        while (code := send(port, message)) == b"552":
            message = message[: message.rindex(b"\r\n", 0, -60) + 2]
        assert code == b"250"
        assert_delivered(open_folder / "mail" / "box", {message: "good"})


def test_the_milters_other_actions(serve, db, open_folder):
    text, _ = postfix_recipe(MILTER)
    text = text.replace("#postconf", "postconf")
    box, kept = open_folder / "mail" / "box", open_folder / "kept"

    with programs.postfix(open_folder, script=text) as port:
        server = serve(*serve_arguments(text), "--reject-below", 0, "--max-size", "100K", db=db)
        assert [send(port, SPAM), send(port, made_up(False, size=200_000))] == [b"550", b"552"]
        assert send(port, FORGED * 1001 + HAM) == b"552"
        shutil.rmtree(db)
        wait_until(lambda: send(port, SPAM) == b"451")
        server.stop()

        server = serve(*serve_arguments(text), "--quarantine", kept)
        with Client(port) as client:
            client.begin()
            server.process.terminate()
            wait_until(lambda: "stopping" in server.log)
            assert client.finish(SPAM).startswith(b"250")
        assert server.process.wait(30) == 0
        assert b"X-CRM114-Envelope-To: " + BOB in delivered(kept)[0]
        assert b"from client.example (unknown [127.0.0.1])\r\n\tby mx.ex" in delivered(kept)[0]

        serve(*serve_arguments(text), "--subject-tag", "[S]", "--after-queue", "--max-size", "100K")
        folded = SPAM.replace(b"Subject:", b"SUBJECT:  " + b"free money\r\n\t" * 200)
        assert [send(port, folded), send(port, LARGE_SPAM)] == [b"250"] * 2
        sendmail = [program("sendmail"), "-C", open_folder, "-f", "<>", "bob@example.org"]
        subprocess.run(sendmail, input=stored(HAM), check=True)
        tagged = [re.sub(rb"(?i)(subject:)", rb"\1 [S]", it) for it in (folded, LARGE_SPAM)]
        assert_delivered(box, {tagged[0]: "spam", tagged[1]: "spam", HAM: "good"})


def test_exim(serve, open_folder):
    text = recipe("exim.conf", {"7830": free_port()})
    server = serve(*serve_arguments(text))
    with programs.exim(open_folder, text) as port, Client(port) as client:
        assert client.send(FORGED + SPAM).startswith(b"250")
        assert client.send(HARD_HAM, b"<>").startswith(b"250")
        assert client.send(LARGE_SPAM, b"<>", [b'<"a b:c"@example.org>']).startswith(b"250")
        expected = {SPAM: "spam", HARD_HAM: "good", LARGE_SPAM: "spam"}
        assert_delivered(open_folder / "mail" / "box", expected)
        server.stop()
        assert re.findall('user="(.*)"', server.log) == ["bob@example.org"] * 2 + ["nobody"]
        assert client.send(HAM).startswith(b"451")


def test_exims_optional_lines(serve, db, open_folder):
    configure(db, 'deny = ["offers.example"]')
    uncommented = {"#deny": "deny", "#warn": "warn", "  #       ": " "}
    text = recipe("exim.conf", {"7830": free_port(), **uncommented})
    serve(*serve_arguments(text), db=db)
    with programs.exim(open_folder, text) as port, Client(port) as client:
        messages = SPAM, b"X-Spam-Flag: YES\r\n" + HAM
        assert [client.send(it, b"<>", [BOB, EVE])[:3] for it in messages] == [b"550", b"250"]
        arrived = wait_until(lambda: delivered(open_folder / "mail" / "box"))[0]
    assert re.findall(rb"X-Spam-\w+: \w+", arrived) == [b"X-Spam-Status: No"]


@pytest.mark.parametrize(
    ("agent", "name"), [("procmail", "procmailrc-spamc"), ("maildrop", "maildroprc")]
)
def test_delivery_agents(agent, name, serve, db, open_folder):
    program("spamc")
    # Both take HOME and PATH from the system, not from their caller.
    own_bin = os.path.dirname(program("crmpy"))
    largest = 64 << 20 if os.environ.get("CRMPY_SOAK") else 1 << 20
    text = recipe(name, {"$HOME/.local/bin": own_bin, "$HOME": open_folder, "67108864": largest})
    (open_folder / "rc").write_text(text)
    (open_folder / "rc").chmod(0o600)
    inbox = open_folder / "Maildir"
    mailbox.Maildir(inbox).add_folder("Junk")
    command = {
        "procmail": [program(agent), "-m", f"CRMPY_DB={db}", open_folder / "rc"],
        "maildrop": [program(agent), open_folder / "rc"],
    }[agent]
    if agent == "maildrop":
        (open_folder / "rc").write_text(f'CRMPY_DB="{db}"\n{text}')

    def deliver(message):
        return subprocess.run(command, input=stored(message), capture_output=True).returncode

    server = serve(*serve_arguments(text), db=db)
    too_large, later = made_up(True, 1, size=largest * 11 // 10), made_up(False, 2000)
    assert [deliver(it) for it in (FORGED + SPAM, HARD_HAM, LARGE_SPAM, too_large)] == [0] * 4
    server.stop()
    assert server.log.count("spamd judged") == 3
    assert deliver(later) == 0
    shutil.rmtree(db)
    assert deliver(HAM) == os.EX_TEMPFAIL
    assert_delivered(inbox, {HARD_HAM: "good", later: "good"})
    spam = (SPAM, LARGE_SPAM, too_large)
    assert_delivered(inbox / ".Junk", dict.fromkeys(spam, "spam"))


def test_mutt(db, tmp_path):
    inbox = mailbox.Maildir(tmp_path / "Maildir")
    junk = inbox.add_folder("Junk")
    inbox.add(stored(HAM.replace(b"2021", b"2020")))
    inbox.add(stored(SPAM))
    own = f"set folder={tmp_path}/Maildir wait_key=no confirmappend=no delete=yes resolve=no\n"
    own += "set hostname=example.org\n"
    keys = "push <first-entry>XH<last-entry>S<quit>\n"
    (tmp_path / "muttrc").write_text(own + recipe("muttrc") + keys)
    before = Filter.open(db).totals()
    environment = {**os.environ, "HOME": str(tmp_path), "CRMPY_DB": str(db), "TERM": "vt100"}
    screen, terminal = pty.openpty()
    command = [program("mutt"), "-n", "-F", tmp_path / "muttrc", "-f", tmp_path / "Maildir"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    mutt = subprocess.Popen(command, env=environment, start_new_session=True, **streams)
    shown = bytearray()

    def ended():
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return mutt.poll() is not None

    try:
        wait_until(lambda: ended() or b"Press any key" in shown)
    finally:
        mutt.kill()
        os.close(screen)
        os.close(terminal)
    assert Filter.open(db).totals()[:2] == (before[0] + 1, before[1] + 1), shown
    assert [junk.get_bytes(key).endswith(stored(SPAM)[-300:]) for key in junk.keys()] == [True]  # noqa: SIM118
    assert b"good" in shown.lower()


def test_the_systemd_unit(serve, db, tmp_path, open_folder):
    """systemd checks the unit, and its command is run, though not inside systemd's sandbox."""
    analyze, port = program("systemd-analyze"), free_port()
    paths = {"/usr/local/bin/crmpy": program("crmpy"), "/var/lib/crmpy": db, "7831": port}
    unit = tmp_path / "crmpy.service"
    unit.write_text(text := recipe("crmpy.service", paths))
    checked = subprocess.run([analyze, "verify", unit], capture_output=True, text=True)
    assert (checked.returncode, "crmpy.service" in checked.stderr) == (0, False), checked.stderr
    subprocess.run([analyze, "security", "--offline=yes", "--threshold=15", unit], check=True)
    subprocess.run(re.search(r"#   (printf .*)", text)[1], shell=True, check=True)
    arguments = shlex.split(re.search(r"ExecStart=\S+ serve (.*)", text)[1])
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(open_folder / "notify"))
        systemd.settimeout(60)
        server = serve(*arguments, "--spamd", 0, env={**os.environ, "NOTIFY_SOCKET": address})
        assert systemd.recv(100) == b"READY=1"
    assert "postfix@-.service" in re.search(r"(?m)^Before=(.*)", text)[1].split()
    assert server.ports["milter"] == port
    assert b"Spam: True" in spamd(server.ports["spamd"], "CHECK", SPAM)


def test_the_users_unit(serve, db, tmp_path):
    unit = tmp_path / "crmpy-pipe.service"
    unit.write_text(text := recipe(unit.name, {"%h/.local/bin/crmpy": program("crmpy")}))
    subprocess.run([program("systemd-analyze"), "verify", unit], check=True)
    serve(*shlex.split(re.search(r"ExecStart=\S+ serve (.*)", text)[1]), db=db)
    assert (db / "socket").is_socket()


def test_the_sample_figure_rejects_some_spam_and_no_good_mail(real_mail, tmp_path):
    pages = [
        ROOT / "docs/guides/server.md",
        *ROOT.glob("crmpy/**/serve*.py"),
        *ROOT.glob("crmpy/**/options.py"),
    ]
    found = {it for page in pages for it in re.findall(r"-below (-\d+)", page.read_text())}
    (figure,) = map(float, found)
    assert f"{{{-figure * 10:.0f}}}" in recipe("exim.conf")
    with Filter.open(tmp_path / "db") as spam_filter:
        spam_filter.submit(Lesson(*it) for it in real_mail[:1000])
        rejected = [
            spam for it, spam in real_mail[1000:1500] if spam_filter.classify(it).pr < figure
        ]
    assert len(rejected) >= 15
    assert all(rejected)


def test_the_milter_holds_mail_for_all_but_the_user_who_allows_it(serve, db, open_folder, tmp_path):
    Filter.open(db, "eve@example.org").add_rule("allow", "offers.example")
    text, settings = postfix_recipe(MILTER)
    serve(*serve_arguments(text), "--quarantine", tmp_path / "held", db=db)
    with programs.postfix(open_folder, **settings) as port, Client(port) as client:
        assert client.send(SPAM, b"<>", [b"<Bob@Example.org>", EVE]).startswith(b"250")
        wait_until(lambda: "removed" in (open_folder / "log").read_text())
    (arrived,), (held,) = delivered(open_folder / "mail" / "box"), delivered(tmp_path / "held")
    assert (verdict_of(arrived), b"Delivered-To: eve@" in arrived) == ("good", True)
    assert re.findall(rb"Envelope-To: (\S+)", held) == [b"<Bob@Example.org>"]
