"""One process for one message, as a delivery runs it."""

import sys

from benchmarks.harness import KINDS, Bench, Command, Comparison, duration, race
from benchmarks.harness.tables import US
from crmpy import Recipe

MAILREAVER = "mailreaver.crm"
BOGOFILTER = "bogofilter -p"
PYTHON = "python"


def run(bench: Bench) -> None:
    table = Comparison(
        "The pipe",
        "One core. Python starting and doing nothing is our floor. crmpy-crm and mailreaver.crm "
        "also log and cache the message, as CRM114's own settings ask. mailreaver.crm fails on "
        "5 MB mail as installed, so there it gets a larger window (`-w 40000000`).",
        ["Bare Python"],
    )
    theirs, ours, bogofilter = bench.mailreaver(), bench.mailreaver(), bench.bogofilter
    for kind in "small", "typical", "modern", "huge":
        message = bench.mail(kind).median()
        entries = {
            f"`crmpy filter`, {name}": Command(
                ["crmpy", "filter", "--db", bench.database(Recipe(name))], message
            )
            for name in ("fused", "osb")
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
