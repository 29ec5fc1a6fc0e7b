"""One process for one message, as a delivery or a key in a mail reader runs it."""

import itertools
import shutil
import sys
from pathlib import Path

from benchmarks.harness import KINDS, Bench, Command, Comparison, duration, race
from benchmarks.harness.tables import US
from benchmarks.serving import servers
from crmpy import Recipe

MAILREAVER = "mailreaver.crm"
BOGOFILTER = "bogofilter -p"
PYTHON = "python"


def run(bench: Bench) -> None:
    served = _own_copy(bench)
    with servers.for_the_pipe(bench.folder("pipe"), served) as log:
        _filter(bench, served)
        _train(bench, served)
    for outcome in "tagged", "taught":
        if f"pipe {outcome}" not in log.read_text():
            print(f"The server never {outcome} a message, so those rows are as without it.\n")


def _own_copy(bench: Bench) -> Path:
    return Path(shutil.copytree(bench.database(), bench.folder("db"), dirs_exist_ok=True))


def _filter(bench: Bench, served: Path) -> None:
    table = Comparison(
        "The pipe",
        "One core, which `crmpy serve --pipe` shares where it runs. Python starting and doing "
        "nothing is our floor. crmpy-crm and mailreaver.crm also log and cache the message, as "
        "CRM114's own settings ask. mailreaver.crm fails on 5 MB mail as installed, so there it "
        "gets a larger window (`-w 40000000`).",
        ["Bare Python"],
    )
    theirs, ours, bogofilter = bench.mailreaver(), bench.mailreaver(), bench.bogofilter
    databases = {
        "fused, with a server": served,
        "fused, no server": bench.database(),
        "osb, no server": bench.database(Recipe("osb")),
    }
    for kind in "small", "typical", "modern", "huge":
        message = bench.mail(kind).median()
        entries = {
            f"`crmpy filter`, {name}": Command(["crmpy", "filter", "--db", db], message)
            for name, db in databases.items()
        }
        if ours:
            entries["`crmpy-crm`"] = Command(["crmpy-crm", "-u", ours, MAILREAVER], message)
        window = ["-w", "40000000"] if kind == "huge" else []
        others = {
            MAILREAVER: Command(["crm", *window, "-u", theirs, MAILREAVER], message)
            if theirs
            else None,
            BOGOFILTER: bogofilter.command("-p", stdin=message) if bogofilter else None,
            PYTHON: Command([sys.executable, "-c", ""]),
        }
        times = race(entries | others, bench.scaled(5 if kind == "huge" else 30))
        floor = duration(times[PYTHON].seconds)
        # Only mailreaver is a target: bogofilter has finished before Python has started.
        contests = [(name, MAILREAVER, 1) for name in entries]
        for name, peer, target in [*contests, (next(iter(entries)), BOGOFILTER, None)]:
            rival = {peer: times[peer]} if peer in times else {}
            table.add(f"{name}, {KINDS[kind]}", {US: times[name], **rival}, target, floor)
    table.print()


def _train(bench: Bench, served: Path) -> None:
    table = Comparison(
        "Training one message",
        "One core. In each round the message has a new first line and the other label, so that "
        "everyone has something to learn. Our time includes syncing to the disk.",
    )
    theirs, alone = bench.mailreaver(), _own_copy(bench)
    for kind in "typical", "modern":
        text = bench.mail(kind).median().read_bytes()

        def lessons(arguments: list[object], good: str, text: bytes = text) -> Command:
            path, rounds = bench.folder("lesson") / "message", itertools.count()

            def write_next() -> None:
                number = next(rounds)
                path.write_bytes(text.replace(b"\n\n", b"\n\nround %d\n" % number, 1))
                command.arguments = [*arguments, good if number % 2 else "--spam"]

            command = Command(arguments, path, prepare=write_next)
            return command

        entries = {
            f"`crmpy train`, {name}": lessons(["crmpy", "train", "--db", db], "--ham")
            for name, db in (("with a server", served), ("no server", alone))
        }
        peer = lessons(["crm", "-u", theirs, MAILREAVER], "--good") if theirs else None
        times = race({**entries, MAILREAVER: peer}, bench.scaled(10))
        rival = {MAILREAVER: times[MAILREAVER]} if peer else {}
        for name in entries:
            table.add(f"{name}, {KINDS[kind]}", {US: times[name], **rival}, 1)
    table.print()
