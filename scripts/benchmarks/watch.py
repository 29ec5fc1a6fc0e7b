"""Learning from a Maildir's folders with `crmpy watch --once`."""

import os
import shutil
import time

from benchmarks.harness import Bench, Command, duration, print_table, race
from benchmarks.harness.tables import memory

_IDLE_MESSAGES = 50_000


def run(bench: Bench) -> None:
    mail = bench.training_mail[True]
    maildir, db = bench.folder("Maildir"), bench.folder("watched")
    inbox, junk = maildir / "cur", maildir / ".Junk" / "cur"
    for folder in inbox, junk:
        folder.mkdir(parents=True)
        folder.with_name("new").mkdir()
    watch = ["crmpy", "watch", "--once", "--db", db, maildir]

    def start_afresh() -> None:
        for folder in db, inbox, junk:
            shutil.rmtree(folder)
            folder.mkdir()
        for path in mail.paths:
            os.link(path, inbox / path.name)

    def move_all() -> None:
        start_afresh()
        Command(watch).seconds()
        for path in inbox.iterdir():
            path.rename(junk / path.name)

    times = race(
        {
            "`crmpy train`, for comparison": Command(
                ["crmpy", "train", "--spam", "--db", db, mail.folder], prepare=start_afresh
            ),
            "First run": Command(watch, prepare=start_afresh),
            "All moved to Junk": Command(watch, prepare=move_all),
        }
    )
    time.sleep(2)  # A folder that changed just now is always listed again.
    times |= race({"Nothing moved": Command(watch)})
    count = bench.scaled(_IDLE_MESSAGES)
    for number in range(count - len(mail)):
        (inbox / f"{number}.bench:2,S").write_bytes(b"Subject: %d\n\nOld mail.\n" % number)
    shutil.rmtree(db / "watch")
    time.sleep(2)
    Command(watch).seconds()
    times |= race({f"Nothing moved, of {count:,}": Command(watch)})
    rows = [(job, duration(timing.seconds), memory(timing)) for job, timing in times.items()]
    note = f"One core, {len(mail):,} messages, one process for each job."
    print_table("Watching a Maildir", ["Job", "Time", "Memory"], rows, note)
