"""The sdm store against css, at the default size."""

from benchmarks.harness import KINDS, Bench, Command, Comparison, race
from benchmarks.harness.tables import US
from crmpy import Recipe

STORES = {US: "sdm", "css store": "css"}


def run(bench: Bench) -> None:
    table = Comparison("The sdm store", "One core. Each job runs on sdm and, as its peer, on css.")
    mail = bench.mail("typical", 5000)
    for classifier in "fused", "osb":
        databases = {
            name: bench.database(Recipe(classifier, store=store)) for name, store in STORES.items()
        }
        bulk = {
            name: Command(["crmpy", "classify", "--jobs", "1", "--db", database, mail.folder])
            for name, database in databases.items()
        }
        times = race(bulk, rounds=3, count=len(mail))
        table.add(f"`crmpy classify`, {classifier}, {KINDS['typical']}", times, 0.5)
        pipe = {
            name: Command(["crmpy", "filter", "--db", database], mail.median())
            for name, database in databases.items()
        }
        table.add(f"`crmpy filter`, {classifier}", race(pipe, bench.scaled(20)), 0.5)
    table.print()
