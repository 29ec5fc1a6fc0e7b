"""A database after 500,000 trained messages, against a young one."""

import os
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Command, duration, print_table, race
from benchmarks.harness.tables import memory
from crmpy import Filter, Lesson

SLOW = True


def _years_of_mail(bench: Bench, count: int) -> Iterator[Lesson]:
    """The training mail over and over, each copy a new message with 30 words never seen before."""
    draw = random.Random(1)
    for number in range(count):
        item = bench.training[number % len(bench.training)]
        words = draw.randbytes(120).hex(" ", 4).translate(str.maketrans("0123456789", "ghijklmnop"))
        message = item.message.replace(b"\n\n", f"\n\n{words}\n".encode(), 1)
        yield Lesson(message, item.spam)


def _row(bench: Bench, database: Path) -> list[object]:
    mail, fresh = bench.mail("typical", 20_000), bench.mail("typical")
    copy = bench.folder("aging") / "db"

    def renew() -> None:
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(database, copy)
        Command(["crmpy", "status", "--db", copy]).output()
        os.sync()  # Or the first commit would wait for the whole copy to reach the disk.

    train = ["crmpy", "train", "--db", copy, "--ham"]
    jobs = [
        (Command(["crmpy", "classify", "--db", database, mail.folder]), 3, len(mail)),
        (Command(["crmpy", "filter", "--db", database], mail.median()), 30, 1),
        (Command([*train, fresh.folder], prepare=renew), 2, len(fresh)),
        (Command(train, mail.median(), prepare=renew), 3, 1),
    ]
    with Filter.open(database) as spam_filter:
        status = spam_filter.status()
        unseen = bench.unseen
        wrong = sum((spam_filter.classify(it.message).pr < 0) != it.spam for it in unseen)
    disk = sum(path.stat().st_size for path in database.iterdir())
    times = [race({"": job}, rounds, count=count)[""] for job, rounds, count in jobs]
    return [
        f"{status['spam'] + status['ham']:,}",
        f"{disk / 2**20:.0f} MB",
        f"{status['fullness']:.0%}",
        f"{wrong} of {len(unseen):,}",
        *(f"{duration(timing.seconds)}, {memory(timing)}" for timing in times),
    ]


def run(bench: Bench) -> None:
    old = bench.folder("old")
    with Filter.open(old) as spam_filter:
        spam_filter.submit(_years_of_mail(bench, 200 if bench.quick else 500_000))
    header = ["Trained", "Disk", "Store used", "Wrong side of pR 0"]
    print_table(
        "Ageing",
        [*header, "Bulk classify", "`filter`", "Bulk train", "Train one"],
        [_row(bench, database) for database in (bench.database(), old)],
        "One core; the time for each message, and peak memory. The old database has learned the "
        "young one's 3,000 messages over and over, each time with 30 new words.",
    )
