"""A memory of whole messages: sparse distributed memories beside plain nearest neighbours."""

import time
from collections.abc import Callable
from functools import partial
from hashlib import shake_128
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crmpy.engines import blank_images, open_model
from crmpy.engines.fused.sketches import Sketch
from crmpy.hamming import BankedMemory, RadiusMemory
from crmpy.hamming.memory import Memory
from crmpy.lab.corpus import Corpus
from crmpy.lab.metrics import ranking_error
from crmpy.lab.page import Page
from crmpy.settings import Settings

MOST_STORED, MOST_ASKED = 4096, 1000
BITS = 1024
# How familiar a sketch is, and how far it leans to ham.
Ask = Callable[[bytes], tuple[float, float]]
Sketches = list[tuple[bytes, bool]]


class MemoryResult(NamedTuple):
    """The errors are (1-ROCA)%."""

    memory: str
    seen_error: float
    label_error: float
    microseconds: float


def _neighbours(stored: Sketches) -> Ask:
    held = [b"".join(code for code, label in stored if label == spam) for spam in (False, True)]
    sketch = Sketch(())

    def ask(code: bytes) -> tuple[float, float]:
        sketch.take(code)
        ham, spam = (sketch.nearest(sketches, len(stored), 0, 1) for sketches in held)
        return max(ham, spam), ham - spam

    return ask


def _address(code: bytes) -> NDArray[np.uint8]:
    """Empty bins are filled at random, or all short messages would crowd the same locations."""
    bins = np.frombuffer(code, np.uint8)
    noise = np.frombuffer(shake_128(code).digest(len(code)), np.uint8)
    return np.unpackbits(np.where(bins, bins, noise))


def _distributed(make: Callable[[], Memory], stored: Sketches) -> Ask:
    """Each location counts its writes, and ham less spam among them."""
    memory = make()
    for code, spam in stored:
        memory.write(_address(code), [1, not spam])

    def ask(code: bytes) -> tuple[float, float]:
        active = memory.activated(_address(code))
        writes, lean = memory.counters[active].T.astype(float)
        # The log of a count keeps a few crowded locations from deciding.
        return np.log1p(writes).sum() / max(len(active), 1), (lean / (writes + 1)).sum()

    return ask


# Each takes 512 KB: 4,096 sketches, 4,096 addresses, or 262,144 pairs of counters.
MEMORIES: dict[str, Callable[[Sketches], Ask]] = {
    "Nearest neighbours": _neighbours,
    "SDM, by radius": partial(_distributed, partial(RadiusMemory, BITS, 4096, data_bits=2)),
    **{
        f"SDM, {banks} banks": partial(
            _distributed, partial(BankedMemory, BITS, banks, width, data_bits=2)
        )
        for banks, width in ((256, 10), (64, 12), (16, 14))
    },
}


def _variant(message: bytes) -> bytes:
    """With every eighth word of its body changed."""
    header, gap, body = message.partition(b"\n\n")
    words = body.split(b" ")
    words[::8] = [b"changed%d" % number for number in range(len(words[::8]))]
    return header + gap + b" ".join(words)


def section(page: Page, corpus: Corpus) -> list[MemoryResult]:
    count = min(MOST_STORED, len(corpus) * 3 // 4)
    mail = list(islice(corpus.in_order(1), count + MOST_ASKED))
    labels = [item.spam for item in mail[count:]]
    if len(set(labels)) < 2 or all(item.spam for item in mail[: len(labels)]):
        return []
    settings = Settings()
    sketch = open_model(settings, blank_images(settings.recipe)).sketch
    stored = [(sketch(item.message), item.spam) for item in mail[:count]]
    new = [sketch(item.message) for item in mail[count:]]
    # Ham alone, since much of the other spam is itself a variant of some that is held.
    variants = [sketch(_variant(item.message)) for item in mail[: len(new)] if not item.spam]
    counted = np.append(np.logical_not(labels), np.ones(len(variants), bool))
    unseen = np.arange(len(counted)) < len(new)
    outcomes = []
    for name, fill in MEMORIES.items():
        ask = fill(stored)
        started = time.process_time()
        familiar, lean = np.array([ask(code) for code in new + variants]).T
        each = 1e6 * (time.process_time() - started) / len(familiar)
        seen_error = ranking_error(familiar[counted], unseen[counted])
        outcomes.append(
            MemoryResult(name, seen_error, ranking_error(lean[: len(new)], labels), each)
        )
    page.heading("A memory of whole messages")
    page.paragraph(
        f"Each memory has 512 KB, and holds the 1,024-bit sketches of {count:,} messages. "
        "'Seen it?' is (1-ROCA)% at telling variants of that ham, with every eighth word changed, "
        f"from other ham. 'What was it?' is (1-ROCA)% on the labels of {len(new):,} others."
    )
    page.table(("Memory", "Seen it?", "What was it?", "µs to ask"), outcomes)
    best = min(outcomes, key=lambda outcome: outcome.label_error)
    page.finding(
        f"For whole messages, the best memory is: {best.memory}",
        f"It ranks their labels at {best.label_error:.3g}, and variants at {best.seen_error:.3g}.",
    )
    return outcomes
