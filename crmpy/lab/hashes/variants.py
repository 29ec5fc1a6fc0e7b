"""The pairs of scheme and token hash that are compared, and the ideal hash beside them."""

import math
from typing import NamedTuple

from crmpy.engines.classic.classifier import TextClassifier
from crmpy.settings import Recipe


class Variant(NamedTuple):
    hash: str
    token_hash: str

    def __str__(self) -> str:
        return f"{self.hash}, {self.token_hash}"

    @property
    def token_bits(self) -> int:
        return 64 if self.hash == "h64" else 32

    @property
    def key_bits(self) -> int:
        return 32 if self.hash == "h1" else 64

    def recipe(self, classifier: str = "osb", buckets: int = 0, flags: str | None = None) -> Recipe:
        return Recipe(classifier, self.hash, self.token_hash, buckets=buckets, flags=flags)

    def osb(self, flags: str = "") -> TextClassifier:
        """OSB, as the product runs it."""
        return TextClassifier(self.recipe(flags=flags))


H1 = Variant("h1", "strnhash")
CRM114 = Variant("h1h2", "strnhash")
H1_MMH3 = Variant("h1", "mmh3")
H1H2_MMH3 = Variant("h1h2", "mmh3")
H64 = Variant("h64", "mmh3")
VARIANTS = (H1, CRM114, H1_MMH3, H1H2_MMH3, H64)
# One variant for each of the three token hashes.
TOKEN_HASHES = {"strnhash": CRM114, "mmh3, 32 bits": H1H2_MMH3, "mmh3, 64 bits": H64}


def ideal_loss(count: float, bits: int) -> float:
    """How many of `count` things an ideal hash is expected to lose: count less distinct keys."""
    keys = 2.0**bits
    if count < keys * 1e-6:
        # The exact form below would drown in rounding.
        return count * max(count - 1, 0) / (2 * keys)
    return count + keys * math.expm1(count * math.log1p(-1 / keys))


def beyond_chance(observed: float, expected: float) -> bool:
    """Whether a count of rare events is well above its expectation: by over four deviations."""
    return observed > expected + 4 * math.sqrt(expected) + 1
