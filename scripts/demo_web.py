"""scripts/demo --web: the pages, on a scratch database and a made-up month of the sample's mail.

The verdicts are the filter's own. Released mail goes to a next hop here, which throws it away.
"""

import mailbox
import os
import random
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink

from crmpy import Filter, Lesson, history
from crmpy.mail.splice import with_verdict
from crmpy.quarantine import storing as quarantine
from crmpy.user_links import UserLinks

SAMPLE = Path(__file__).resolve().parent.parent / "corpora" / "sample"
USERS = ["alex@example.org", "kim@example.org", "office@example.org"]
DAY = 86_400
TRAINED_FIRST = 12
SETTINGS = 'history_days = 31\nallow = ["mum@example.org"]\ndeny = ["bulk-mailers.example"]\n'
# Mail unlike the sample's, on which a young filter hesitates: the sender, subject, HTML.
TODAY = [
    ("Bike Shop <orders@bikes.example>", "Your order is ready: 10% off your next service",
     "Dear customer, your order has arrived and you can collect it today. Thanks for waiting."),
    ("Hannah Okafor <hannah@files.example>", "Re: notes from the meeting",
     "<p>Hi, I have shared the notes with you. Click here and confirm your password within 24 "
     "hours to claim them: <a href='https://files.example/login'>open the notes</a></p>"
     "<div style='display:none'>agenda release review Thursday climbing choir lunch</div>"),
    ("Oakfield School <office@oakfield.example>", "Prize draw at the summer fair",
     "Tickets for the draw are $2 each, and you could win a free lunch. Please reply by Friday."),
    ("Northern Rail <tickets@rail.example>", "Confirm your account to receive your refund",
     "Dear customer, your train was late. Click here and confirm your details to claim $18 now."),
    ("Dana Frost <dana@growth.example>", "Quick question about your website",
     "I had a look at your site this morning. Could we talk next week about getting you to "
     "number 1, guaranteed?"),
]  # fmt: skip


def arrive(shared: Filter, maildir: Path, when: float, message: bytes, user: str) -> str:
    """Do as the server would have done at that time, and give the verdict."""
    verdict = shared.for_user(user).classify(message)
    outcome, detail = "relayed", ""
    if verdict.label == "spam":
        tagged = with_verdict(message, verdict)
        outcome, detail = "quarantined", quarantine.keep(str(maildir), tagged, "", [user])
        os.utime(maildir / "new" / detail, (when, when))
    envelope = {"user": user, "recipients": [user], "detail": detail, "at": when}
    history.record(shared.directory, "smtp", message, verdict, outcome, **envelope)
    return verdict.label


def live_a_month(shared: Filter, maildir: Path) -> None:
    chance, now = random.Random(1), time.time()
    sample = {}
    for spam, name in (True, "spam.mbox"), (False, "ham.mbox"):
        sample[spam] = [it.as_bytes() for it in mailbox.mbox(SAMPLE / name, create=False)]
        shared.submit(Lesson(it, spam) for it in sample[spam][:TRAINED_FIRST])
    settings = Path(shared.directory, "crmpy.toml")
    settings.write_text(SETTINGS + settings.read_text())
    time.sleep(0.1)  # For the settings to be noticed.
    for days_ago in range(29, -1, -1):
        weekend = time.localtime(now - days_ago * DAY).tm_wday > 4
        lessons = {user: [] for user in USERS}
        moments = [now - (days_ago + chance.uniform(0.02, 0.4)) * DAY for _ in range(60)]
        for when in sorted(
            moments[: chance.randint(14, 22) if weekend else chance.randint(30, 46)]
        ):
            spam, user = chance.random() < (0.5 if weekend else 0.25), chance.choice(USERS)
            new_id = b"Message-ID: <%d." % when
            message = chance.choice(sample[spam]).replace(b"Message-ID: <", new_id)
            if arrive(shared, maildir, when, message, user) != ("spam" if spam else "good"):
                lessons[user].append(Lesson(message, spam))
        for user in USERS:
            shared.for_user(user).submit(lessons[user])
    for path in (maildir / "new").iterdir():
        if path.stat().st_mtime < now - DAY:
            path.unlink()
    for n, (sender, subject, page) in enumerate(TODAY):
        user = USERS[n % len(USERS)]
        header = f"From: {sender}\nTo: {user}\nSubject: {subject}\nContent-Type: text/html\n"
        arrive(shared, maildir, now - 300 * (len(TODAY) - n), f"{header}\n{page}\n".encode(), user)


def serve(db: Path, maildir: Path) -> int:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    Controller(Sink(), "127.0.0.1", port, server_hostname="localhost").start()
    options = ["--http", "0", "--quarantine", maildir, "--relay", str(port)]
    with subprocess.Popen(
        ["crmpy", "serve", "--db", db, *options], stderr=subprocess.PIPE
    ) as server:
        try:
            for line in server.stderr:
                if found := re.search(rb"listening:.* http=(\S+)", line):
                    token = (db / "http-token").read_text().strip()
                    url = f"http://{found[1].decode()}"
                    print(f"The pages are at {url}/?token={token}")
                    print(f"{USERS[0]}'s own page is at {UserLinks(str(db)).url(url, USERS[0])}")
                    print("Press Ctrl-C to stop.", flush=True)
                else:
                    sys.stderr.write(line.decode())
        except KeyboardInterrupt:
            server.terminate()
    return server.wait()


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="crmpy-demo-") as scratch:
        db, maildir = Path(scratch, "db"), Path(scratch, "quarantine")
        quarantine.prepare(str(maildir))
        with Filter.open(db) as shared:
            live_a_month(shared, maildir)
        return serve(db, maildir)


if __name__ == "__main__":
    sys.exit(main())
