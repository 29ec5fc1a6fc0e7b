"""`crmpy setup` on a large account on Dovecot: its time, and whether its memory stays flat.

To compare, $CRMPY_RELEASED must be the last release's `crmpy` command.
"""

import os
import re
from typing import Any

from benchmarks.harness import Bench, Command, duration, print_table
from benchmarks.harness.dovecot import running_dovecot
from benchmarks.harness.tables import memory

SLOW = True
_SIZES = (10_000, 50_000)
_WORD_ENDING = re.compile(rb"(?<= [a-z]{2})[a-z]{1,9} ")


def _fill(server: Any, user: str, bench: Bench, count: int) -> None:
    """SpamAssassin's corpus over and over, respelt each time, since near-copies cost less."""
    home = server.folder / "mail" / user
    for folder in ("", ".Junk", ".Archive"):
        for part in ("cur", "new", "tmp"):
            (home / "Maildir" / folder / part).mkdir(parents=True)
    for folder in home, *home.rglob("*"):
        os.chown(folder, server.owner.pw_uid, server.owner.pw_gid)
    mail = [*bench.training, *bench.unseen]
    for number in range(count):
        _, message, spam = mail[number % len(mail)]
        message = _WORD_ENDING.sub(b"%c " % (ord("a") + number // len(mail) % 26), message)
        folder = home / "Maildir" / (".Junk" if spam else ".Archive" if number % 4 else "")
        (folder / "cur" / f"{number}.bench:2,S").write_bytes(message + b"\n%d\n" % number)


def run(bench: Bench) -> None:
    if not bench.program("dovecot"):
        return
    runs = [("This one", "crmpy", bench.scaled(count)) for count in _SIZES]
    if released := os.environ.get("CRMPY_RELEASED"):
        runs.append(("The last release", released, runs[-1][2]))
    else:
        bench.missing.add("the last release ($CRMPY_RELEASED)")
    rows = []
    with running_dovecot() as (server, password):
        (secret := bench.folder("secret") / "password").write_text(password)
        for number, (version, program, count) in enumerate(runs):
            _fill(server, f"user{number}", bench, count)
            db = bench.folder("set-up")
            account = f"imaps://user{number}@127.0.0.1:{server.tls_port}"
            login = ["--ca-file", server.certificate, "--password-file", secret]
            timing = Command([program, "setup", account, "--db", db, *login]).with_memory()
            rows.append((version, f"{count:,}", duration(timing.seconds), memory(timing)))
    note = "Over TLS on loopback, from a Maildir that Dovecot has not indexed yet. One run each."
    print_table("Setting up from IMAP", ["Version", "Messages", "Time", "Memory"], rows, note)
