"""The default classifier on 20,000 messages, and in bulk training, against bogofilter."""

import shlex
import shutil

from benchmarks.harness import KINDS, Bench, Command, Comparison, race
from benchmarks.harness.tables import US

BOGOFILTER = "bogofilter -b"
MESSAGES = 20_000
TARGETS = {1: 2, 2: 3.5}


def run(bench: Bench) -> None:
    table = Comparison(
        "The default classifier in bulk",
        "Whole processes, for each message. bogofilter uses one core however many there are. "
        "Training is of a new database: all the spam, then all the ham.",
    )
    for kind in "typical", "modern":
        mail = bench.mail(kind, MESSAGES)
        for cores, target in TARGETS.items():
            ours = ["crmpy", "classify", "--jobs", cores, "--db", bench.database(), mail.folder]
            theirs = bench.bogofilter.bulk(mail) if bench.bogofilter else None
            times = race({US: Command(ours), BOGOFILTER: theirs}, 1, cores, len(mail))
            table.add(f"Classifying {KINDS[kind]}, cores: {cores}", times, target)
    table.add("Training", race(_trainers(bench), count=len(bench.training)), 1)
    table.print()


def _trainers(bench: Bench) -> dict[str, Command | None]:
    db = bench.folder("trained") / "db"

    def empty() -> None:
        shutil.rmtree(db, ignore_errors=True)
        db.mkdir()

    def in_turn(*lines: str) -> Command:
        return Command(["sh", "-c", " && ".join(lines)], prepare=empty)

    where = shlex.quote(str(db))
    ours, theirs = [], []
    for spam, mail in bench.training_mail.items():
        label, flag = ("--spam", "-s") if spam else ("--ham", "-n")
        ours.append(f"crmpy train --db {where} {label} {shlex.quote(str(mail.folder))}")
        theirs.append(f"bogofilter -C -d {where} {flag} -b < {shlex.quote(str(mail.listing))}")
    return {US: in_turn(*ours), BOGOFILTER: in_turn(*theirs) if bench.bogofilter else None}
