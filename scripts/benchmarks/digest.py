"""Digests for 1,000 users with 50,000 messages held, and listing one user's mail."""

import random
import shutil
from pathlib import Path

from benchmarks.harness import Bench, Command, Timing, duration, print_table
from benchmarks.harness.stopwatch import pinned
from benchmarks.harness.tables import memory, outcome
from benchmarks.serving import servers
from crmpy import CrmpyError, Verdict
from crmpy.mail.splice import with_verdict
from crmpy.quarantine import storing

USERS, HELD = 1000, 50_000
SETTINGS = """
[serve]
quarantine = "held"
relay = {relay}
public_url = "https://spam.example.org"
local_domains = ["example.org"]
"""


def fill_quarantine(bench: Bench, maildir: Path, count: int, users: int) -> None:
    chance, mail = random.Random(1), [it.message for it in bench.unseen if it.spam]
    storing.prepare(str(maildir))
    for n in range(count):
        tagged = with_verdict(mail[n % len(mail)], Verdict("spam", chance.uniform(-20, -2)))
        held = storing.with_envelope(tagged, "a@example.com", [f"user{n % users}@example.org"])
        (maildir / "new" / str(n)).write_bytes(held)


def _time_jobs(bench: Bench, relay: int, users: int, held: int) -> dict[str, Timing]:
    db = bench.copy_database(bench.folder("digest") / "db")
    with (db / "crmpy.toml").open("a") as settings:
        settings.write(SETTINGS.format(relay=relay))
    fill_quarantine(bench, db / "held", held, users)
    digest = Command(["crmpy", "digest", "--db", db])
    listing = Command(["crmpy", "quarantine", "list", "--db", db, "--user", "user1@example.org"])
    with pinned(1):
        times = {"All the digests, with no index yet": digest.with_memory()}
        times["Again, with nothing new"] = digest.with_memory()
        (db / "held" / "new" / "1").rename(db / "held" / "cur" / "1:2,S")
        times["One user's list, after a change"] = listing.with_memory()
    if (sent := len(list((db / "held" / "passes").iterdir()))) != users:
        raise CrmpyError(f"{sent} digests were accepted for {users} users")
    shutil.rmtree(db)
    return times


def run(bench: Bench) -> None:
    rows = []
    with servers.smtp_sink(bench.folder("sink")) as relay:
        for share in 10, 1:
            users, held = (max(2, bench.scaled(it) // share) for it in (USERS, HELD))
            for job, timing in _time_jobs(bench, relay, users, held).items():
                target = f"under a minute: {outcome(timing.seconds < 60)}" * job.startswith("All")
                size = f"{users:,} users, {held:,} held"
                rows.append((job, size, duration(timing.seconds), memory(timing), target))
    note = "One core. The next hop is Postfix's smtp-sink."
    print_table("Digests", ["Job", "Size", "Time", "Memory", "Target"], rows, note)
