"""What to expect of random words and of scatter codes.

The formulas are from Smith and Stanford, "A Random Walk in Hamming Space" (1990). A code of
`bits` bits with the scatter rate `rate` flips rate * bits positions for each step.
"""

import math

import numpy as np
from numpy.typing import NDArray


def expected_distance(bits: int, flips: float) -> float:
    """The mean distance between words that are `flips` flips apart."""
    _check_walk(bits, flips)
    return bits / 2 * (1 - math.pow(1 - 2 / bits, flips))


def distance_chances(bits: int, flips: int) -> NDArray[np.float64]:
    """The chance of each distance from 0 to `bits`, after `flips` flips."""
    _check_walk(bits, flips)
    back = np.arange(bits + 1) / bits
    chances = np.zeros(bits + 1)
    chances[0] = 1
    for _ in range(flips):
        chances = np.roll(chances * (1 - back), 1) + np.roll(chances * back, -1)
    return chances


def distance_variance(bits: int, flips: int) -> float:
    """The variance of `distance_chances`, in closed form."""
    _check_walk(bits, flips)
    pairs = (bits - 1) * (1 - 4 / bits) ** flips
    return max(0.0, bits / 4 * (1 + pairs - bits * (1 - 2 / bits) ** (2 * flips)))


def radius_of_association(bits: int, rate: float, hamming_radius: float | None = None) -> float:
    """The steps after which words are `hamming_radius` apart on average. It is bits / 4 if None."""
    if not rate > 0:
        raise ValueError(f"rate must be above 0, not {rate}")
    return _flips_to_reach(bits, hamming_radius) / (bits * rate)


def scatter_rate(bits: int, radius: float, hamming_radius: float | None = None) -> float:
    """The rate that gives a radius of association of `radius` steps."""
    if not radius > 0:
        raise ValueError(f"radius must be above 0, not {radius}")
    return _flips_to_reach(bits, hamming_radius) / (bits * radius)


def capacity(bits: int, risk: float) -> float:
    """The paper's estimate of the points that a code holds, at this risk of a chance closeness.

    A code that large often has some close pair: each far pair has chance_within(n, n // 4).
    """
    if bits < 1 or not 0 < risk <= 1:
        raise ValueError("bits must be above 0, and risk above 0 and at most 1")
    return math.pow(2, bits / 4) * math.sqrt(risk / bits)


def chance_within(bits: int, radius: int) -> float:
    """The chance that two random words are at most `radius` apart."""
    return sum(math.comb(bits, apart) for apart in range(min(radius, bits) + 1)) / (1 << bits)


def radius_for(bits: int, chance: float) -> int:
    """The least radius that takes in this share of all words."""
    within = 0
    for radius in range(bits):
        within += math.comb(bits, radius)
        if within / (1 << bits) >= chance:
            return radius
    return bits


def _check_walk(bits: int, flips: float) -> None:
    if bits < 3 or not flips >= 0:
        raise ValueError("a walk needs at least 3 bits and 0 flips")


def _flips_to_reach(bits: int, hamming_radius: float | None) -> float:
    _check_walk(bits, 0)
    wanted = bits / 4 if hamming_radius is None else hamming_radius
    if not 0 < wanted < bits / 2:
        raise ValueError(f"hamming_radius must be above 0 and below {bits / 2:g}, not {wanted}")
    return math.log(1 - 2 * wanted / bits) / math.log(1 - 2 / bits)
