"""Avalanche: how often flipping one input bit flips each output bit. A good hash gives half."""

import random
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from crmpy.lab.hashes.variants import CRM114, H1, H64, TOKEN_HASHES, Variant
from crmpy.lab.metrics import Reals
from crmpy.lab.page import Page

SAMPLES = 2000
CONTROL = "well-mixed control"
_TOKEN_BYTES = 8


class Avalanche(NamedTuple):
    """`flips` has a row for each input bit and a column for each output bit, lowest first.

    `bias` is the mean of |2p - 1|: 0 is perfect, and 1 is no mixing. `never` is the share of
    (input, output) pairs in which the input never reached the output.
    """

    bias: float
    never: float
    flips: Reals


class Avalanches(NamedTuple):
    token_hashes: dict[str, Avalanche]
    combiners: dict[str, Avalanche]


def _measure(function: Callable[[int], int], inputs: list[int], width: int, out: int) -> Avalanche:
    plain = np.array([function(word) for word in inputs], "<u8")
    rows = []
    for bit in range(width):
        changed = plain ^ np.array([function(word ^ 1 << bit) for word in inputs], "<u8")
        bits = np.unpackbits(changed.view(np.uint8), bitorder="little").reshape(-1, 64)
        rows.append(bits[:, :out].mean(axis=0))
    flips = np.array(rows)
    return Avalanche(
        float(np.abs(2 * flips - 1).mean()), float((flips == 0).mean()), flips.round(3)
    )


def measure_avalanches() -> Avalanches:
    generator = random.Random(0)
    tokens = [
        int.from_bytes(bytes(generator.choices(range(0x21, 0x7F), k=_TOKEN_BYTES)))
        for _ in range(SAMPLES)
    ]

    def of_bytes(variant: Variant, inputs: list[int]) -> Avalanche:
        hash_of = variant.osb().scheme.hash_of
        return _measure(
            lambda word: hash_of(word.to_bytes(_TOKEN_BYTES, "little")),
            inputs,
            8 * _TOKEN_BYTES,
            variant.token_bits,
        )

    def random_words(bits: int) -> list[int]:
        return [generator.getrandbits(bits) for _ in range(SAMPLES)]

    def of_pair(variant: Variant) -> Avalanche:
        key_of, bits = variant.osb().scheme.key_of, variant.token_bits
        return _measure(
            lambda word: key_of(word % (1 << bits), word >> bits, 1),
            random_words(2 * bits),
            2 * bits,
            variant.key_bits,
        )

    return Avalanches(
        {name: of_bytes(variant, tokens) for name, variant in TOKEN_HASHES.items()},
        {variant.hash: of_pair(variant) for variant in (H1, CRM114, H64)}
        | {CONTROL: of_bytes(H64, random_words(64))},
    )


def show(page: Page, found: Avalanches) -> None:
    page.heading("Avalanche")
    page.paragraph(
        f"Each cell is the share of {SAMPLES:,} random inputs in which flipping one input bit "
        "flips one output bit. White is one half, as it should be; blue is never, and red always. "
        "Bias is the mean distance from one half, doubled. Sampling alone gives a bias of "
        f"{np.sqrt(2 / (np.pi * SAMPLES)):.3f}."
    )
    caption = "The token hashes, on tokens of eight characters."
    _plot(page, found.token_hashes, caption, "avalanche-tokens")
    caption = (
        "The combining step for neighbours. The lower half of the input is the token's hash, and "
        "the upper half the earlier token's. The control puts both through mmh3."
    )
    _plot(page, found.combiners, caption, "avalanche-combining")


def _plot(page: Page, matrices: Mapping[str, Avalanche], caption: str, name: str) -> None:
    with page.plot(caption, 3, name) as figure:
        for axes, (title, found) in zip(
            figure.subplots(1, len(matrices)), matrices.items(), strict=True
        ):
            image = axes.imshow(
                found.flips, "RdBu_r", vmin=0, vmax=1, aspect="auto", interpolation="none"
            )
            axes.invert_yaxis()
            axes.set(title=f"{title}\nbias {found.bias:.3f}", xlabel="output bit")
            axes.grid(False)
        figure.axes[0].set_ylabel("input bit")
        figure.colorbar(image)
