"""Recall of random patterns, against the noise in the cue and the load on the memory."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from crmpy.hamming import (
    BankedMemory,
    RadiusMemory,
    chance_within,
    distance,
    random_words,
    with_noise,
)
from crmpy.hamming.memory import Memory
from crmpy.lab.jobs import Track, run_jobs
from crmpy.lab.page import Page

BITS = 256
BANKS, WIDTH = 128, 7
LOCATIONS = BANKS << WIDTH
MEMORIES: dict[str, Callable[[], Memory]] = {
    "Hamming radius": partial(RadiusMemory, BITS, LOCATIONS),
    "Selected coordinates": partial(BankedMemory, BITS, BANKS, WIDTH),
}
LOADS = (50, 200, 400, 800, 1600, 3200)
NOISES = tuple(range(0, 97, 8))
CUES = 50
RELIABLE = 0.9


class Recall(NamedTuple):
    """For each of NOISES: the share recalled exactly, and the bits wrong after one read."""

    exact: list[float]
    wrong_after_one_read: list[float]
    read_microseconds: float

    def most_noise(self) -> int | None:
        shares = zip(NOISES, self.exact, strict=True)
        return max((noise for noise, share in shares if share >= RELIABLE), default=None)


def activation(page: Page) -> dict[str, float]:
    locations = 100_000
    memory = RadiusMemory(1000, locations, 451, data_bits=1)
    active = [len(memory.activated(address)) for address in random_words(100, 1000)]
    predicted, measured = chance_within(1000, 451), float(np.mean(active)) / locations
    page.heading("Activation")
    page.paragraph(
        f"With 1,000 bits, a radius of 451 should activate one location in {1 / predicted:,.0f}."
        f" Over {len(active)} addresses and {locations:,} locations it activated one in"
        f" {1 / measured:,.0f}."
    )
    return {"predicted": predicted, "measured": measured}


def _measure(kind: str, load: int) -> Recall:
    memory, patterns = MEMORIES[kind](), random_words(load, BITS)
    memory.write(patterns)
    wanted = patterns[:CUES]
    cues = np.array([with_noise(wanted, noise, seed=noise) for noise in NOISES])
    started = time.process_time()
    read = memory.read(cues)
    microseconds = 1e6 * (time.process_time() - started) / (len(NOISES) * CUES)
    exact = (distance(memory.recall(cues), wanted) == 0).mean(axis=1)
    return Recall(exact.tolist(), distance(read, wanted).mean(axis=1).tolist(), microseconds)


def section(page: Page, track: Track) -> dict[str, object]:
    jobs = {(kind, load): partial(_measure, kind, load) for kind in MEMORIES for load in LOADS}
    done = run_jobs(jobs, "Recall", track)
    recalls = {kind: {load: done[kind, load] for load in LOADS} for kind in MEMORIES}
    scanning, selecting = (by_load[LOADS[1]] for by_load in recalls.values())
    page.finding(
        f"Selected coordinates read {scanning.read_microseconds / selecting.read_microseconds:.1f}"
        f" times as fast as a scan of {LOCATIONS:,} locations",
        f"With {LOADS[1]} patterns of {BITS} bits stored, they repair {selecting.most_noise()}"
        f" wrong bits, and a Hamming radius repairs {scanning.most_noise()}.",
    )
    page.heading("Recall against noise and load")
    page.paragraph(
        f"Both memories have {LOCATIONS:,} locations of {BITS} bits, of which an address activates"
        f" about {BANKS}. Recall reads again from each result, up to 10 times. The table gives the"
        f" most wrong bits from which {RELIABLE:.0%} of {CUES} cues were recalled exactly."
    )
    page.table(
        ("Patterns stored", *(f"{load:,}" for load in LOADS)),
        [(kind, *(done[kind, load].most_noise() for load in LOADS)) for kind in MEMORIES],
    )
    for caption, column, label in (
        ("Exact recall, by the number of patterns stored.", "exact", "Share recalled"),
        ("One read. Below the dotted line, it helps.", "wrong_after_one_read", "Wrong bits after"),
    ):
        with page.plot(caption) as figure:
            for axes, kind in zip(figure.subplots(1, 2, sharey=True), MEMORIES, strict=True):
                for load, recall in recalls[kind].items():
                    axes.plot(NOISES, getattr(recall, column), ".-", label=f"{load:,}")
                if column != "exact":
                    axes.plot(NOISES, NOISES, ":", color="grey")
                axes.set(title=kind, xlabel="Wrong bits in the cue", ylabel=label)
            figure.legend(
                *axes.get_legend_handles_labels(), loc="outside right upper", title="Patterns"
            )
    return {"bits": BITS, "locations": LOCATIONS, "noises": NOISES, "by_load": recalls}
