"""Exact collisions: how many true features share a key, and at which step they met."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from crmpy.lab.hashes.census import Census, Places, Words, distinct
from crmpy.lab.hashes.variants import H1, TOKEN_HASHES, VARIANTS, Variant, ideal_loss
from crmpy.lab.page import Page

_EXAMPLES_KEPT = 100
_EXAMPLES_SHOWN = 2
_LONGEST_SHOWN = 44
TOKEN, BY_TOKEN_HASH, BY_COMBINING = "tokens", "token hash", "combining"


class CollidingPair(NamedTuple):
    cause: str
    first: str
    second: str


class Collisions(NamedTuple):
    """What is lost is true things less distinct keys. An `ideal` is an ideal hash's expectation."""

    tokens: int
    tokens_lost: int
    tokens_ideal: float
    single_tokens_lost: int
    features: int
    lost: int
    lost_in_token_hash: int
    lost_in_combining: int
    ideal: float
    examples: list[CollidingPair]


ByVariant = Mapping[Variant, Collisions]


def count_collisions(census: Census, variant: Variant, hashes: Words, keys: Words) -> Collisions:
    codes = census.after_token_hashing(hashes)
    lost = len(census) - distinct(keys)
    early = len(census) - distinct(codes)
    tokens = [
        CollidingPair(TOKEN, census.tokens[first + 1].decode(), census.tokens[second + 1].decode())
        for first, second in _pairs(hashes)[:_EXAMPLES_KEPT]
    ]
    pairs = _pairs(keys)
    same_code = codes[pairs[:, 0]] == codes[pairs[:, 1]]
    phrases = [
        CollidingPair(cause, census.phrase(first), census.phrase(second))
        for cause, chosen in ((BY_TOKEN_HASH, same_code), (BY_COMBINING, ~same_code))
        for first, second in pairs[chosen][:_EXAMPLES_KEPT]
    ]
    return Collisions(
        tokens=census.token_count,
        tokens_lost=census.token_count - distinct(hashes),
        tokens_ideal=ideal_loss(census.token_count, variant.token_bits),
        single_tokens_lost=census.token_count - distinct(census.single_keys(variant)),
        features=len(census),
        lost=lost,
        lost_in_token_hash=early,
        lost_in_combining=lost - early,
        ideal=ideal_loss(len(census), variant.key_bits),
        examples=tokens + phrases,
    )


def _pairs(keys: Words) -> Places:
    """Rows of two places that hold the same key, the earliest to meet first."""
    order = np.argsort(keys, kind="stable")
    at = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    pairs: Places = np.column_stack([order[at], order[at + 1]])
    return pairs[np.argsort(pairs[:, 1])]


_HEADER = ("Tokens lost", "Ideal", "Features lost", "In the token hash", "In combining", "Ideal")


def _figures(found: Collisions) -> tuple[float, ...]:
    split = found.lost_in_token_hash, found.lost_in_combining
    return found.tokens_lost, found.tokens_ideal, found.lost, *split, found.ideal


def show_mail(page: Page, mail: ByVariant) -> None:
    page.heading("Collisions in this mail")
    page.paragraph(
        f"The first 16,000 bytes of the messages hold {mail[H1].tokens:,} distinct tokens and "
        f"{mail[H1].features:,} true features. A true feature is a token, an earlier token or the "
        "start of the text, and their distance. Lost is their number less the number of distinct "
        "keys. Ideal is what a random hash of the same width is expected to lose."
    )
    page.table(("Scheme", *_HEADER), [(variant, *_figures(mail[variant])) for variant in VARIANTS])
    examples = [(variant, example) for variant in VARIANTS for example in mail[variant].examples]
    page.csv(
        "collisions",
        ("hash", "token_hash", *CollidingPair._fields),
        [(*variant, *example) for variant, example in examples],
    )
    if not examples:
        return
    page.heading("Phrases that collide", 3)
    page.paragraph("A dot stands for any one token. collisions.csv has more, and in full.")
    page.table(
        ("Scheme", "Cause", "This", "has the key of this"),
        [
            (variant, cause, _shortened(example.first), _shortened(example.second))
            for variant in VARIANTS
            for cause in (TOKEN, BY_TOKEN_HASH, BY_COMBINING)
            if cause != TOKEN or variant in TOKEN_HASHES.values()
            for example in [e for e in mail[variant].examples if e.cause == cause][:_EXAMPLES_SHOWN]
        ],
        labels=4,
    )


def _shortened(phrase: str) -> str:
    half = _LONGEST_SHOWN // 2
    return phrase if len(phrase) <= _LONGEST_SHOWN else f"{phrase[:half]}…{phrase[1 - half :]}"


def show_hard(page: Page, mail: ByVariant, hard: Mapping[str, ByVariant]) -> None:
    page.heading("Tokens that are hard to hash")
    page.paragraph(
        "Made-up text, the same in every report: one web address with two characters replaced, "
        "consecutive seven-digit numbers, and base64 lines of mostly zero bytes."
    )
    inputs = {"this mail": mail, **hard}
    caption = "Features lost under each scheme. The dashes mark an ideal 32-bit hash."
    with page.plot(caption, 3, "features-lost") as figure:
        axes = figure.subplots()
        places = np.arange(len(inputs))
        for offset, variant in enumerate(VARIANTS, -2):
            lost = [found[variant].lost for found in inputs.values()]
            bars = axes.bar(places + offset / 6, lost, 0.15, label=str(variant))
            axes.bar_label(bars, fmt="{:,.0f}", padding=4)
        ideal = [found[H1].ideal for found in inputs.values()]
        axes.hlines(ideal, places - 0.4, places + 0.1, "black", "dashed", linewidth=1)
        axes.set_xticks(places, list(inputs))
        axes.set_yscale("symlog", linthresh=10)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.set(ylabel="features lost", ymargin=0.15)
        figure.legend(loc="outside right upper")
    page.table(
        ("Tokens", "Scheme", *_HEADER),
        [
            (family, variant, *_figures(found[variant]))
            for family, found in hard.items()
            for variant in VARIANTS
        ],
        labels=2,
    )
