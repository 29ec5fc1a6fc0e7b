"""How many points a scatter code holds before far ones come out close."""

from functools import partial
from typing import NamedTuple

import numpy as np

from crmpy import hamming
from crmpy.hamming.bits import distances_to, pack
from crmpy.lab.jobs import Track, run_jobs
from crmpy.lab.page import Page

PAPER_TABLE = ((100, 1e-6, 17_000), (200, 1e-9, 1e10), (256, 1e-9, 1e14), (256, 1e-12, 1e12))
# Not 0.1: an even number of flips for each step would rule out odd distances.
RATE = 0.105
# At that rate, words this many steps apart keep under 0.005% of their likeness.
FAR = 50
# Bits, points and codes. The last two sizes are the formula's and the paper's, at a risk of 1e-6.
TRIALS = ((32, 200, 40), (64, 200, 100), (64, 1000, 20), (100, 3355, 20), (100, 17_000, 4))


class CapacityRow(NamedTuple):
    bits: int
    risk: float
    paper: float
    formula: float
    safe: float
    pair_risk: float


class RiskRow(NamedTuple):
    bits: int
    points: int
    codes: int
    predicted_pair_risk: float
    measured_pair_risk: float
    measured_code_risk: float


def _measure(bits: int, points: int, codes: int) -> RiskRow:
    close = np.zeros(codes)
    for seed in range(codes):
        code = hamming.ScatterCode(hamming.Span(1, points, rate=RATE), bits=bits, seed=seed)
        table = np.asfortranarray(pack(code.words))
        for at in range(points - FAR):
            close[seed] += np.count_nonzero(distances_to(table[at + FAR :], table[at]) <= bits // 4)
    pairs = (points - FAR) * (points - FAR + 1) / 2
    predicted = hamming.chance_within(bits, bits // 4)
    return RiskRow(bits, points, codes, predicted, close.mean() / pairs, float(np.mean(close > 0)))


def section(page: Page, track: Track) -> dict[str, object]:
    table = []
    for bits, risk, paper in PAPER_TABLE:
        pair_risk = hamming.chance_within(bits, bits // 4)
        safe = (2 * risk / pair_risk) ** 0.5
        table.append(CapacityRow(bits, risk, paper, hamming.capacity(bits, risk), safe, pair_risk))
    jobs = {trial: partial(_measure, *trial) for trial in reversed(TRIALS)}
    risks = sorted(run_jobs(jobs, "Capacity", track).values())
    largest = risks[-1]
    page.finding(
        "At the paper's capacity, a given pair is safe but a whole code is not",
        f"With {largest.bits} bits and {largest.points:,} points, {largest.measured_pair_risk:.1e}"
        f" of far pairs came out close, and {largest.measured_code_risk:.0%} of codes had one.",
    )
    page.heading("Capacity")
    page.paragraph(
        "The paper's table does not quite match its formula, 2^(n/4) * sqrt(risk/n). Safe points"
        " are as many as keep the chance of any far pair within n/4 below the risk."
    )
    page.table(
        ("n", "Risk", "Paper", "Formula", "Safe points", "Risk for one pair"),
        [(row.bits, *(x if 1 < x < 1e6 else f"{x:.2g}" for x in row[1:])) for row in table],
    )
    page.paragraph(
        f"Measured with s = {RATE}, on points at least {FAR} steps apart. Longer words fail too"
        " rarely to measure."
    )
    header = ("n", "Points", "Codes", "Pair risk, predicted", "Measured", "Codes with a close pair")
    page.table(header, [(*row[:-1], f"{row.measured_code_risk:.0%}") for row in risks])
    return {"table": table, "measured": risks}
