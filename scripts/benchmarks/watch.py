"""Learning from a Maildir's folders with `crmpy watch --once`, sweeping it, and unfiling."""

import os
import shutil
import time

from benchmarks.harness import Bench, Command, duration, print_table, race
from benchmarks.harness.tables import memory
from crmpy import CrmpyError

_IDLE_MESSAGES = 50_000


def run(bench: Bench) -> None:
    _time_learning(bench)
    _time_filing(bench)


def _time_filing(bench: Bench) -> None:
    maildir, db = bench.folder("swept"), bench.folder("sweeping") / "db"
    inbox, junk = maildir / "new", maildir / ".Junk" / "new"
    sweep = ["crmpy", "watch", "--once", "--sweep", "14d", "--db", db, maildir]

    def start_afresh() -> None:
        for folder in db, maildir:
            shutil.rmtree(folder, ignore_errors=True)
        bench.copy_database(db)
        for folder in inbox, junk:
            folder.mkdir(parents=True)
            folder.with_name("cur").mkdir()
        for number, it in enumerate(bench.unseen):
            (inbox / str(number)).write_bytes(it.message)

    def file_all() -> None:
        start_afresh()
        Command(sweep).seconds()
        if not any(junk.iterdir()):
            raise CrmpyError("the sweep filed nothing")

    jobs = {
        "`crmpy classify`, for comparison": Command(
            ["crmpy", "classify", "--db", db, inbox], prepare=start_afresh
        ),
        "`--sweep 14d --dry-run`": Command([*sweep, "--dry-run"], prepare=start_afresh),
        "`--sweep 14d`": Command(sweep, prepare=start_afresh),
        "`crmpy unfile`, after it": Command(["crmpy", "unfile", "--db", db], prepare=file_all),
    }
    rows = [(job, duration(timing.seconds), memory(timing)) for job, timing in race(jobs).items()]
    note = f"One core, {len(bench.unseen):,} unread messages, and no run before the sweep."
    print_table("Filing in a Maildir", ["Job", "Time", "Memory"], rows, note)


def _time_learning(bench: Bench) -> None:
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
