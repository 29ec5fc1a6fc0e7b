"""Upgrading the last release's databases.

For those of full size, $CRMPY_RELEASED must be that release's `crmpy` command.
"""

import os
import shutil
import tarfile
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.harness import Bench, Command, duration, print_table, race, time_call
from benchmarks.mailmaking.sets import OLD
from crmpy import Filter
from crmpy.database.files import write_lock
from crmpy.lab.corpus import read_corpus

_STORED = Path(__file__).resolve().parents[2] / "tests/stored/site-2.tar.xz"
_HEADER = ("Database", "Kept mail", "The delivery that upgrades", "The next", "If it cannot")


def run(bench: Bench) -> None:
    with tarfile.open(_STORED) as packed:
        packed.extractall(stored := bench.folder("stored"), filter="data")
    databases = {"82 made-up messages, a small store": stored / "fused"}
    if released := os.environ.get("CRMPY_RELEASED"):
        databases |= _made_by(released, bench)
    else:
        bench.missing.add("the last release ($CRMPY_RELEASED)")
    print_table(
        "Upgrading",
        _HEADER,
        [(name, *_measure(bench, old)) for name, old in databases.items()],
        "`crmpy filter` on one core. The last column is each delivery by a reader that cannot "
        "upgrade the database, and so carries the model over in memory.",
    )


def _made_by(released: str, bench: Bench) -> dict[str, Path]:
    everything = [
        item
        for name in OLD
        for item in islice(read_corpus(bench.corpus(name)).in_order(1), bench.scaled(10_000))
    ]
    databases = {}
    for mail, megabytes in (bench.training, 256), (everything, 256), (everything, 16):
        db = bench.folder("released")
        (db / "crmpy.toml").write_text(f"ledger_megabytes = {megabytes}\n")
        for spam in True, False:
            folder = bench.written([item.message for item in mail if item.spam == spam]).folder
            label = "--spam" if spam else "--ham"
            Command([released, "train", "--db", db, label, folder]).seconds()
        databases[f"{len(mail):,} messages{', most evicted' * (megabytes < 256)}"] = db
    return databases


def _measure(bench: Bench, old: Path) -> list[str]:
    db, message = bench.folder("upgraded") / "db", bench.mail("typical").median()

    def copy_afresh() -> None:
        shutil.rmtree(db, ignore_errors=True)
        shutil.copytree(old, db)
        Command(["crmpy", "check", "--db", db]).seconds()  # A copy has new time stamps to note.

    delivery = partial(Command, ["crmpy", "filter", "--db", db], message)
    first = race({"": delivery(prepare=copy_afresh)}, rounds=1 if bench.quick else 2)[""]
    following = time_call(delivery().seconds, bench.scaled(10))
    copy_afresh()
    with write_lock(db):
        held_back = time_call(delivery().seconds, bench.scaled(10))
    kept = f"{Filter.open(db).status()['kept_mail_bytes'] / 2**20:.1f} MiB"
    return [kept, *(duration(timing.seconds) for timing in (first, following, held_back))]
