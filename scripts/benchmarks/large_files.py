"""CRM114's classifiers on 5 MB files, against one `crm` process."""

import shutil
from pathlib import Path

from benchmarks.harness import Bench, Command, Comparison, race
from benchmarks.harness.tables import US
from crmpy import Recipe
from crmpy.engines import file_names

CLASSIFIERS = ("osb", "osbf", "markovian", "winnow")
FILES = 5000
TARGET = 2


def adopted(bench: Bench, classifier: str) -> Path:
    """A database on a copy of the files that `crm` trained; without `crm`, one of our own."""
    if not (peer := bench.crm114(classifier)):
        return bench.database(Recipe(classifier))
    database = bench.folder(f"{classifier}-adopted")
    for name in file_names(Recipe(classifier)):
        shutil.copy(peer.folder / name, database)
    (database / "crmpy.toml").write_text(f'classifier = "{classifier}"\n')
    return database


def run(bench: Bench) -> None:
    table = Comparison(
        "CRM114's classifiers on 5 MB files",
        "For each file, on one core, start-up included. The files are hard links to eight, named "
        "*.eml. Both programs judge the first 16,000 bytes with statistics that `crm` trained.",
    )
    mail = bench.mail("huge", FILES)
    for classifier in CLASSIFIERS:
        peer, database = bench.crm114(classifier), adopted(bench, classifier)
        ours = Command(["crmpy", "classify", "--db", database, mail.folder])
        times = race({US: ours, "crm": peer.bulk(mail) if peer else None}, 2, count=len(mail))
        table.add(f"{classifier}, {len(mail):,} files", times, TARGET)
    table.print()
