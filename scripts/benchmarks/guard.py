"""What the guard against a hang or a crash costs, in bulk and in the pipe."""

import sys
from pathlib import Path

from benchmarks.harness import Bench, Command, race
from benchmarks.harness.tables import duration, outcome, print_table

MESSAGES = 20_000
MOST_COST = 0.03

# The same program, with the work done in its own process and no handler set.
_PROGRAM = """
import sys
from crmpy.cli import main
if sys.argv.pop() == "unguarded":
    if sys.argv[1] == "filter":
        idle = lambda *_: None
        sys.modules["crmpy.guard.rescue"] = type("Idle", (), {"arm": idle, "disarm": idle})
    else:
        from crmpy.gateways import bulk
        from crmpy.guard.isolation import BATCH_BYTES, BATCH_ITEMS, batches
        bulk.isolated = lambda work, items, size_of, jobs: (
            pair
            for batch in batches(items, size_of, BATCH_ITEMS, BATCH_BYTES)
            for pair in zip(batch, work(batch))
        )
main()
"""


def run(bench: Bench) -> None:
    mail, db = bench.mail("typical", MESSAGES), bench.database()
    one = next(mail.folder.iterdir())
    jobs: dict[str, tuple[list[str | Path], Path | None, int]] = {
        f"Classifying {len(mail):,} messages": (["classify", "--jobs", "1", mail.folder], None, 5),
        "`crmpy filter`, with no server": (["filter"], one, 200),
    }
    rows = []
    for job, (arguments, stdin, rounds) in jobs.items():
        start = [sys.executable, "-c", _PROGRAM, *arguments, "--db", db]
        ways = {way: Command([*start, way], stdin=stdin) for way in ("guarded", "unguarded")}
        times = race(ways, bench.scaled(rounds), 1)
        guarded, unguarded = (times[way].seconds for way in ways)
        cost = guarded / unguarded - 1
        rows.append(
            (job, duration(guarded), duration(unguarded), f"{cost:.1%}", outcome(cost < MOST_COST))
        )
    header = ("Job", "Guarded", "Unguarded", "Cost", f"Under {MOST_COST:.0%}")
    print_table("The guard's cost", header, rows, "Whole processes, on one core.")
