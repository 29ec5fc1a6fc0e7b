"""The messages that cost the most to read, in a warm process."""

import time
from collections.abc import Callable

from benchmarks.harness import Bench, print_table
from benchmarks.harness.costly_mail import COSTLY
from benchmarks.harness.tables import duration, outcome
from crmpy import Filter
from crmpy.mail.content.reading import Reading

TARGET = 0.05


def run(bench: Bench) -> None:
    rows = []
    with Filter.open(bench.database()) as spam_filter:
        for name, build in list(COSTLY.items())[:: 20 if bench.quick else 1]:
            message = build()
            rows.append((_seconds(spam_filter.classify, message), _seconds(Reading, message), name))
    print_table(
        "Messages of up to 1 MB, built to be costly",
        ["Built of", "Verdict", "Of which reading", f"Under {duration(TARGET)}"],
        [
            (name, duration(whole), duration(reading), outcome(whole < TARGET))
            for whole, reading, name in sorted(rows, reverse=True)
        ],
        "CPU time in a warm process, the best of three.",
    )


def _seconds(job: Callable[[bytes], object], message: bytes) -> float:
    times = []
    for _ in range(3):
        copy = bytes(bytearray(message))  # The model remembers the very object that it last read.
        start = time.process_time()
        job(copy)
        times.append(time.process_time() - start)
    return min(times)
