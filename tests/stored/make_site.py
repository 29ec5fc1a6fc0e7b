"""Write a site's databases with a released crmpy, for that release's archive.

    cd "$(mktemp -d)" && cp ~/crmpy/tests/letters.py ~/crmpy/tests/stored/make_site.py .
    python make_site.py && tar cJf ~/crmpy/tests/stored/site-N.tar.xz -C site .

It needs redis-server.
"""

import json
import smtplib
import socket
import subprocess
import time
from base64 import b64encode
from contextlib import contextmanager
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink
from letters import SMALL, configure, lessons, letter, scores
from valkey import Valkey

from crmpy import Filter, fleet
from crmpy.mail.identity.correspondents import sent_digests

SITE = Path("site").absolute()
SENT = b"From: reader@example.org\nTo: friend@example.net\nMessage-ID: <1@example.org>\n\nHello\n"


def tagged(number):
    return letter(number, False).replace(b"Subject: ", b"Subject: [EXTERNAL] ")


def crmpy(*words):
    return subprocess.run(["crmpy", *words], check=True, stdout=subprocess.PIPE).stdout


def replace_setting(db, old, new):
    path = db / "crmpy.toml"
    path.write_text(path.read_text().replace(old, new))


@contextmanager
def running(command, is_ready):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            while not is_ready():
                assert server.poll() is None
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


def train(db, recipe, settings=""):
    """30 of each class that are evicted, and 10 that are kept; one more ham of each is tagged."""
    Filter.create(db, recipe).close()
    configure(db, '# Ours.\ndeny = ["bad.example"]\nledger_megabytes = 0')
    for count, start, number in (30, 0, 500), (10, 30, 501):
        with Filter.open(db) as shared:
            shared.remember_contacts(sent_digests(SENT))
            shared.submit(lessons(count, start))
            shared.train(tagged(number), spam=False, by="ann")
            if recipe.classifier == "fused":
                shared.for_user("ann").train(letter(number + 200, True), spam=False)
                shared.for_user("bob").train(letter(number + 300, False), spam=True)
        replace_setting(db, "ledger_megabytes = 0", "ledger_megabytes = 1")
    with open(db / "crmpy.toml", "a") as file:
        file.write(settings)


def make_office(db):
    """All its mail is kept. Two users report one campaign, and a server judges five messages."""
    Filter.create(db, SMALL["fused"]).close()
    configure(db, 'history_days = 36500\naliases = { "ann@example.org" = ["sales@example.org"] }')
    replace_setting(db, "site_reports = 5", "site_reports = 2")
    with Filter.open(db) as shared:
        shared.submit(lessons(40))
        shared.for_user("ann@example.org").remember_contacts(sent_digests(SENT))
        for user in "ann@example.org", "bob@example.org":
            campaign = letter(600, False, "offers@campaign.example")
            shared.for_user(user).train(
                campaign.replace(b"reader@example.org", user.encode()), True
            )
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (relay := Controller(Sink(), "127.0.0.1", port)).start()
    command = ["crmpy", "serve", "--db", db, "--lmtp", "./lmtp", "--relay", str(port)]
    with running([*command, "--quarantine", SITE / "quarantine"], Path("lmtp").exists):
        deliver(letter(900, False), "ann@example.org")
        deliver(letter(901, False), "bob@example.org")
        deliver(letter(902, True), "ann@example.org")
        deliver(letter(903, True), "ann@example.org", "bob@example.org")
        deliver(letter(904, True), "bob@example.org")
        last = max((SITE / "quarantine/new").iterdir(), key=lambda it: it.stat().st_mtime_ns)
        crmpy("quarantine", "release", "--db", db, last.name)
    relay.stop()
    Filter.open(db, "bob@example.org").train(letter(901, False), spam=True)
    (SITE / "office-log.jsonl").write_bytes(crmpy("log", "--json", "--db", db))
    # This one's row is still in the spool.
    subprocess.run(["crmpy", "filter", "--db", db], input=letter(905, False), capture_output=True)


def deliver(message, *recipients):
    with smtplib.LMTP(str(Path("lmtp").absolute())) as client:
        client.sendmail("writer@example.org", recipients, message.replace(b"\n", b"\r\n"))
        for _ in recipients[1:]:
            client.getreply()


def make_home(db, maildir):
    """`setup` learns 30 of each class. `watch` files spam 950, and learns from 951's move."""
    for folder in "", ".Junk", ".Sent", ".Trash":
        for part in "cur", "new", "tmp":
            (maildir / folder / part).mkdir(parents=True)
    for number in range(30):
        (maildir / f"cur/{number}.host:2,S").write_bytes(letter(number, False))
        (maildir / f".Junk/cur/{100 + number}.host:2,S").write_bytes(letter(number, True))
    (maildir / ".Sent/cur/200.host:2,S").write_bytes(SENT)
    Filter.create(db, SMALL["fused"]).close()
    crmpy("setup", "--no-service", "--db", db, maildir)
    crmpy("watch", "--once", "--file-spam", "--db", db)
    (maildir / "new/950.host").write_bytes(letter(950, True))
    (maildir / "cur/951.host:2,S").write_bytes(letter(951, False))
    (maildir / "cur/952.host:2,S").write_bytes(letter(952, False))
    crmpy("watch", "--once", "--file-spam", "--db", db)
    (maildir / "cur/951.host:2,S").rename(maildir / ".Junk/cur/951.host:2,S")
    crmpy("watch", "--once", "--file-spam", "--db", db)


def found_fleet(path):
    """`ahead` founds it and trains on. `behind` has only the checkpoint."""
    table = f'[fleet]\nurl = "unix://{path}"\n'
    train(SITE / "ahead", SMALL["fused"], table)
    fleet.sync(str(SITE / "ahead"))
    (SITE / "behind").mkdir()
    (SITE / "behind/crmpy.toml").write_text(f"ledger_megabytes = 1\n{table}")
    fleet.sync(str(SITE / "behind"))
    with Filter.open(SITE / "ahead") as ahead:
        ahead.submit(lessons(5, 40))
        ahead.for_user("cy").train(letter(702, True), spam=False)
    server = Valkey(unix_socket_path=path)
    commands = [
        ["HSET", "{crmpy}:fleet", *sum(server.hgetall("{crmpy}:fleet").items(), ())],
        ["RPUSH", "{crmpy}:checkpoint", *server.lrange("{crmpy}:checkpoint", 0, -1)],
    ]
    for entry, parts in server.xrange("{crmpy}:stream"):
        commands.append(["XADD", "{crmpy}:stream", entry, *sum(parts.items(), ())])
    for token, number in server.zrange("{crmpy}:tokens", 0, -1, withscores=True):
        commands.append(["ZADD", "{crmpy}:tokens", b"%d" % number, token])
    encoded = [[*words[:2], *(b64encode(it).decode() for it in words[2:])] for words in commands]
    (SITE / "server.json").write_text(json.dumps(encoded))


def main():
    for name in "fused", "fused-sdm", "osb":
        train(SITE / name, SMALL[name])
    make_office(SITE / "office")
    make_home(SITE / "home", SITE / "Maildir")
    redis = ["redis-server", "--port", "0", "--save", "", "--unixsocket", "socket"]
    with running(redis, Path("socket").exists):
        found_fleet(str(Path("socket").absolute()))
    recorded = {name: scores(SITE / name) for name in ("fused", "fused-sdm", "osb", "office")}
    (SITE / "made.json").write_text(json.dumps({"folder": str(SITE), "scores": recorded}))


if __name__ == "__main__":
    main()
