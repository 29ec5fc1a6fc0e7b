"""The default classifier on 20,000 messages, and in bulk training, against bogofilter."""

import os
import shlex
import shutil
from itertools import islice

from benchmarks.harness import KINDS, Bench, Command, Comparison, race
from benchmarks.harness.tables import US
from benchmarks.harness.workloads import Workload
from benchmarks.mailmaking.sets import OLD
from crmpy.lab.corpus import read_corpus

BOGOFILTER = "bogofilter -b"
MESSAGES = 20_000
# By kind of mail. More cores have no higher target.
TARGETS = {"typical": 3, "modern": 5}
TRAINING_TARGETS = {1: 1, 2: 2}


def run(bench: Bench) -> None:
    table = Comparison(
        "The default classifier in bulk",
        "Whole processes, for each message. bogofilter uses one core however many there are. "
        "Training is of a new database: all the spam, then all the ham.",
    )
    for kind, rounds in ("typical", 3), ("modern", 1):
        mail = bench.mail(kind, MESSAGES)
        for cores in 1, 2:
            ours = ["crmpy", "classify", "--jobs", cores, "--db", bench.database(), mail.folder]
            theirs = bench.bogofilter.bulk(mail) if bench.bogofilter else None
            times = race({US: Command(ours), BOGOFILTER: theirs}, rounds, cores, len(mail))
            table.add(f"Classifying {KINDS[kind]}, cores: {cores}", times, TARGETS[kind])
    for classes in bench.training_mail, _all_labelled_mail(bench):
        count = sum(map(len, classes.values()))
        for cores, target in TRAINING_TARGETS.items():
            times = race(_trainers(bench, classes), cores=cores, count=count)
            table.add(f"Training on {count:,} messages, cores: {cores}", times, target)
    table.print()


def _all_labelled_mail(bench: Bench) -> dict[bool, Workload]:
    classes: dict[bool, list[bytes]] = {True: [], False: []}
    for name in OLD:
        corpus = read_corpus(bench.corpus(name))
        for item in islice(corpus.in_order(1), bench.scaled(len(corpus))):
            classes[item.spam].append(item.message)
    return {spam: bench.written(messages) for spam, messages in classes.items()}


def _trainers(bench: Bench, classes: dict[bool, Workload]) -> dict[str, Command | None]:
    db = bench.folder("trained") / "db"

    def empty() -> None:
        shutil.rmtree(db, ignore_errors=True)
        db.mkdir()
        os.sync()  # Or the first commit would wait for the mail that was just written out.

    def in_turn(*lines: str) -> Command:
        return Command(["sh", "-c", " && ".join(lines)], prepare=empty)

    where = shlex.quote(str(db))
    ours, theirs = [], []
    for spam, mail in classes.items():
        label, flag = ("--spam", "-s") if spam else ("--ham", "-n")
        ours.append(f"crmpy train --db {where} {label} {shlex.quote(str(mail.folder))}")
        theirs.append(f"bogofilter -C -d {where} {flag} -b < {shlex.quote(str(mail.listing))}")
    return {US: in_turn(*ours), BOGOFILTER: in_turn(*theirs) if bench.bogofilter else None}
