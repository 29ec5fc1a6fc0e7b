"""The keys in a real bucket table: false hits, probe lengths and the spread over slots."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from crmpy.engines.batch import Features
from crmpy.engines.classic.stores.css import Table
from crmpy.engines.classic.stores.store import DEFAULT_BUCKETS, blank_image
from crmpy.lab.hashes.census import Words
from crmpy.lab.hashes.variants import H1, VARIANTS, Variant
from crmpy.lab.page import Page

LOADS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
FEWEST_FEATURES = 200
_LOW_HALF = 0xFFFFFFFF


class Lookups(NamedTuple):
    """Probes are means, one for each of LOADS. False hits are counted at the last of them.

    A spread is the chi-squared of the slots' counts, in deviations from that of random slots.
    """

    buckets: int
    unseen: int
    false_hits: int
    false_hits_ideal: float
    probes_to_find: list[float]
    probes_to_miss: list[float]
    spread: float
    spread_over_power_of_two: float


def _batch(keys: Words) -> Features:
    features = Features()
    features.reserve(len(keys))
    np.asarray(features.h1)[: len(keys)] = keys & _LOW_HALF
    np.asarray(features.h2)[: len(keys)] = keys >> 32
    features.count = len(keys)
    return features


def measure_lookups(variant: Variant, keys: Words) -> Lookups:
    """Store the earliest features, without grooming, and look up all the others."""
    size = min(DEFAULT_BUCKETS["osb"], len(keys) // 2 | 1)
    recipe = variant.recipe(buckets=size, flags="")
    table = variant.osb().open("table", blank_image(recipe))
    assert isinstance(table, Table)
    buckets = np.asarray(table.buckets).reshape(size, table.stride)
    counts = [int(load * size) for load in LOADS]
    unseen = keys[counts[-1] :]
    homes = (unseen & _LOW_HALF) % size
    to_find, to_miss = [], []
    for start, end in zip([0, *counts], counts, strict=False):
        table.learn(_batch(keys[start:end]), 1)
        used, free = np.flatnonzero(buckets[:, -2]), np.flatnonzero(buckets[:, -2] == 0)
        to_find.append(float(np.mean((used - buckets[used, 0]) % size + 1)))
        slots = np.arange(size)
        next_free = np.append(free, free[0] + size)[np.searchsorted(free, slots)]
        to_miss.append(float(np.mean((next_free - slots + 1)[homes])))
    values = np.frombuffer(table.look_up(_batch(unseen)), np.int32)
    return Lookups(
        buckets=size,
        unseen=len(unseen),
        false_hits=int(np.count_nonzero(values > 0)),
        false_hits_ideal=len(unseen) * counts[-1] / 2**variant.key_bits,
        probes_to_find=to_find,
        probes_to_miss=to_miss,
        spread=_spread(keys, size),
        spread_over_power_of_two=_spread(keys, 1 << size.bit_length()),
    )


def _spread(keys: Words, size: int) -> float:
    counts = np.bincount(((keys & _LOW_HALF) % size).astype(np.int64), minlength=size)
    chi_squared = float(counts.var() * size / counts.mean())
    return (chi_squared - (size - 1)) / math.sqrt(2 * (size - 1))


def show(page: Page, lookups: Mapping[Variant, Lookups]) -> None:
    page.heading("Lookups")
    if not lookups:
        page.paragraph("This mail has too few features to fill a table.")
        return
    page.paragraph(
        f"An OSB table of {lookups[H1].buckets:,} buckets is filled to {LOADS[-1]:.0%} with the "
        f"earliest features. The other {lookups[H1].unseen:,} are then looked up, so every hit is "
        "false. Spread is the chi-squared of all the features' home slots, in standard deviations "
        "from random slots: within 3 is uniform."
    )
    page.table(
        ("Scheme", "False hits", "Ideal", "Spread", "Spread, 2ⁿ slots"),
        [
            (
                variant,
                found.false_hits,
                found.false_hits_ideal,
                f"{found.spread:+.1f}",
                f"{found.spread_over_power_of_two:+.1f}",
            )
            for variant, found in lookups.items()
        ],
    )
    caption = "Buckets read in one lookup. The dashed line is linear probing with an ideal hash."
    with page.plot(caption, name="probes") as figure:
        find, miss = figure.subplots(1, 2)
        for variant, marker in zip(VARIANTS, "o+sx.", strict=True):
            style = {"marker": marker, "fillstyle": "none", "linestyle": ""}
            find.plot(LOADS, lookups[variant].probes_to_find, label=str(variant), **style)
            miss.plot(LOADS, lookups[variant].probes_to_miss, **style)
        loads = np.linspace(LOADS[0], LOADS[-1])
        for power, axes, title in (1, find, "A stored feature"), (2, miss, "An unseen feature"):
            axes.plot(loads, (1 + (1 - loads) ** -power) / 2, "k--", linewidth=1)
            axes.set(title=title, xlabel="load", ylabel="probes")
        find.legend()
