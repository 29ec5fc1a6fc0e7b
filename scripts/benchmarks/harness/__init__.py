"""What the sections share: mail, trained databases, a stopwatch and tables."""

from benchmarks.harness.bench import Bench
from benchmarks.harness.stopwatch import Command, Timing, pinned, race, time_call
from benchmarks.harness.tables import Comparison, duration, print_table
from benchmarks.harness.workloads import KINDS, Workload

__all__ = [
    "KINDS",
    "Bench",
    "Command",
    "Comparison",
    "Timing",
    "Workload",
    "duration",
    "pinned",
    "print_table",
    "race",
    "time_call",
]
