"""What each scheme costs in bytes and in time."""

import time
from collections.abc import Mapping, Sequence

from crmpy.lab.hashes.accuracy import Accuracy
from crmpy.lab.hashes.variants import VARIANTS, Variant
from crmpy.lab.page import Page

_ROUNDS = 5


def measure_hashing(texts: Sequence[bytes]) -> dict[Variant, float]:
    """Microseconds from a text to its OSB keys: the best of several rounds, taken in turns."""
    best = dict.fromkeys(VARIANTS, float("inf"))
    for variant in VARIANTS * _ROUNDS:
        extract = variant.osb().extract
        start = time.process_time()
        for text in texts:
            extract(text)
        best[variant] = min(best[variant], 1e6 * (time.process_time() - start) / len(texts))
    return best


def show(page: Page, hashing: Mapping[Variant, float], rows: Sequence[Accuracy]) -> None:
    page.heading("Size and speed")
    page.paragraph("Processor time to turn one message into its OSB keys:")
    page.table(("Scheme", "µs a message"), hashing.items())
    if not rows:
        return
    page.paragraph(
        "From the accuracy runs, which shared the machine: the bytes that a stored feature takes, "
        "how full the store ended, and the processor time to score a message and then learn it."
    )
    page.table(
        ("Classifier", "Scheme", "Bytes a feature", "Full", "µs a message"),
        [
            (
                row.arm.classifier,
                row.arm,
                row.bytes_per_feature,
                f"{row.fullness:.0%}",
                row.microseconds,
            )
            for row in rows
        ],
        labels=2,
    )
