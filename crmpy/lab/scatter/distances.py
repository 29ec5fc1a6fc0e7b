"""How far apart a code's words are, measured beside predicted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crmpy import hamming
from crmpy.hamming import BarCode, Code, ScatterCode, Span, ThermometerCode
from crmpy.lab.page import Page

BITS = 100
CODES = 2000
PAPER_DISTANCES = (0, 9, 17, 23, 28, 32, 35, 38, 40, 42, 43)
PAPER_RADII = {0.1: 3, 0.05: 7}
PAPER_VALUES = (40, 41, 43, 140, 143, 170, 220, 700)
PAPER_POINTS = (0, 0, 1, 16, 17, 20, 28, 99)


class DistanceRow(NamedTuple):
    steps: int
    paper: int
    predicted: float
    measured: float
    constant_weight: float


class RadiusRow(NamedTuple):
    rate: float
    paper: int
    predicted: float
    measured: float


class VarianceRow(NamedTuple):
    bits: int
    flips: int
    predicted_variance: float
    measured_variance: float
    relative_spread: float


def _walks(rate: float, steps: int, bits: int = BITS, balanced: bool = False) -> NDArray[np.intp]:
    """The distance from the first word, by code and then by step."""
    span = Span(0, steps, rate=rate)
    codes = (
        ScatterCode(span, bits=bits, seed=seed, constant_weight=balanced) for seed in range(CODES)
    )
    return np.array([hamming.distance(code.encode(0), code.words) for code in codes])


def by_steps(page: Page) -> list[DistanceRow]:
    measured, balanced = (_walks(0.1, 10, balanced=flag).mean(axis=0) for flag in (False, True))
    rows = [
        DistanceRow(t, paper, hamming.expected_distance(BITS, 10 * t), measured[t], balanced[t])
        for t, paper in enumerate(PAPER_DISTANCES)
    ]
    page.finding(
        "Measured distances are within "
        f"{max(abs(row.measured - row.predicted) for row in rows):.2f} bits of the formula",
        f"They are within {max(abs(row.measured - row.paper) for row in rows):.2f} bits of the"
        f" paper's table of whole numbers, for n = {BITS} and s = 0.1, over {CODES:,} codes.",
    )
    page.heading("Distance")
    page.paragraph(
        f"After f flips, words are n/2 * (1 - (1 - 2/n)^f) apart on average. Here n = {BITS} and"
        " s = 0.1, so each step is 10 flips. The paper prints the exponent as s times the steps,"
        " but its table needs n times that."
    )
    page.table(("Steps", "Paper", "Predicted", "Measured", "Measured, constant weight"), rows)
    with page.plot("Distance by steps. Lines are predicted, and dots measured.") as figure:
        axes = figure.subplots()
        for rate in (0.2, 0.1, 0.05, 0.02):
            predicted = [hamming.expected_distance(BITS, BITS * rate * t) for t in range(41)]
            (line,) = axes.plot(predicted, label=f"s = {rate}")
            axes.plot(_walks(rate, 40).mean(axis=0), ".", color=line.get_color())
        axes.axhline(BITS / 4, color="grey", linestyle=":", label="close: n/4")
        axes.set(xlabel="Steps apart", ylabel="Bits apart")
        axes.legend()
    return rows


def radii(page: Page) -> list[RadiusRow]:
    rows = []
    for rate, paper in PAPER_RADII.items():
        measured = float(np.interp(BITS / 4, _walks(rate, 12).mean(axis=0), range(13)))
        rows.append(RadiusRow(rate, paper, hamming.radius_of_association(BITS, rate), measured))
    page.heading("Radius of association")
    page.paragraph("The steps after which words are n/4 apart on average.")
    page.table(("s", "Paper", "Predicted", "Measured"), rows)
    return rows


def spread(page: Page) -> list[VarianceRow]:
    rows = []
    for bits in (10, 25, 50, 100, 256, 1000):
        flips = round(bits * hamming.scatter_rate(bits, 1))
        measured = _walks(flips / bits, 1, bits)[:, 1]
        variance = hamming.distance_variance(bits, flips)
        rows.append(
            VarianceRow(bits, flips, variance, measured.var(), measured.std() / measured.mean())
        )
    page.heading("Variance")
    page.paragraph("At the radius of association. Short words give uneven distances.")
    page.table(("n", "Flips", "Predicted", "Measured", "Deviation / mean"), rows)
    with page.plot(f"Distances for n = {BITS}. Dots are predicted, and bars measured.") as figure:
        axes, walks = figure.subplots(), _walks(0.1, 20)
        for steps in (1, 3, 20):
            # Each flip changes the distance by one, so an even number leaves it even.
            apart = np.arange(0, 70, 2)
            chances = hamming.distance_chances(BITS, 10 * steps)[apart]
            (dots,) = axes.plot(apart, chances, ".", label=f"{10 * steps} flips")
            shares = np.bincount(walks[:, steps], minlength=BITS)[apart] / CODES
            axes.bar(apart, shares, 1.6, alpha=0.4, color=dots.get_color())
        axes.set(xlabel="Bits apart", ylabel="Share of codes")
        axes.legend()
    return rows


def older_codes(page: Page) -> dict[str, list[int]]:
    low, high = PAPER_VALUES[0], PAPER_VALUES[-1]
    codes: dict[str, Code] = {
        "thermometer": ThermometerCode(low, high, BITS),
        "bar": BarCode(low, high, BITS),
        "scatter": ScatterCode(Span(low, high), bits=BITS),
    }
    points = {name: code.index(PAPER_VALUES).tolist() for name, code in codes.items()}
    page.heading("Thermometer and bar codes")
    page.paragraph(
        f"The point that each value falls on, with {BITS} bits. The older codes hold about one"
        " point for each bit, so they merge neighbours that a scatter code keeps apart."
    )
    page.table(
        ("Value", *map(str, PAPER_VALUES), "Points"),
        [
            ("paper", *PAPER_POINTS, BITS),
            *((name, *points[name], len(code)) for name, code in codes.items()),
        ],
    )
    with page.plot("The distance from each value's word to that of 220.") as figure:
        axes, values = figure.subplots(), np.arange(low, high + 1)
        for name, code in codes.items():
            axes.plot(values, hamming.distance(code.encode(220), code.encode(values)), label=name)
        axes.set(xlabel="Value", ylabel="Bits apart")
        axes.legend()
    return points
