"""What a CRM114 classifier says about a text, and the statistics text that CRM114 prints for it.

Wherever `success` appears, it is how many classes stand before the bar in `a b | c`.
"""

import cython
from cython.cimports.crmpy.native import f64, index
from cython.cimports.libc.math import log10

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from crmpy.engines.classic.stores.store import Store

SMALLEST = 2.2250738585072014e-308  # The least double of full precision.


@cython.cfunc
def _add(start: float, terms: list[float]) -> float:
    """Plainly, from left to right: `sum` rounds more cleverly from Python 3.12 on."""
    term: f64
    for term in terms:
        start += term
    return start


@cython.cclass
class Scores:
    """Each class's probability, which is never below `floor`, and its hits."""

    stores = cython.declare(list, visibility="readonly")
    features = cython.declare(index, visibility="readonly")
    weights = cython.declare(list, visibility="readonly")
    hits = cython.declare(list, visibility="readonly")
    floor = cython.declare(f64, visibility="readonly")

    def __init__(
        self,
        stores: "Sequence[Store]",
        features: int,
        weights: list[float],
        hits: list[int],
        floor: float,
    ) -> None:
        self.stores = list(stores)
        self.features = features
        self.weights = weights
        self.hits = hits
        self.floor = floor

    def pr(self, success: index = 1) -> float:
        """The overall pR, of the first line."""
        within, beyond = self.weights[:success], self.weights[success:]
        return log10(_add(self.floor, within)) - log10(_add(self.floor, beyond))

    def class_pr(self, k: int) -> float:
        """The pR on the line of class k, which is the one that mailreaver reads."""
        others = self.weights[:k] + self.weights[k + 1 :]
        return log10(self.weights[k]) - log10(_add(self.floor, others))

    def probability(self, success: int = 1) -> float:
        return _add(0.0, self.weights[:success])

    def succeeds(self, success: int = 1) -> bool:
        return self.probability(success) > 0.5

    def text(self, success: int = 1) -> str:
        lines = [
            f"CLASSIFY {'succeeds' if self.succeeds(success) else 'fails'}; success probability: "
            f"{self.probability(success):6.4f}  pR: {self.pr(success):6.4f}\n",
            self._best_line(),
            f"Total features in input file: {self.features}\n",
        ]
        for k, store in enumerate(self.stores):
            lines.append(f"#{k} ({store.name}): {self._figures(k)}, pR: {self.class_pr(k):6.2f} \n")
        return "".join(lines)

    def _best(self) -> tuple[int, str]:
        return self.weights.index(max(self.weights)), "prob"

    def _best_line(self) -> str:
        k, label = self._best()
        return (
            f"Best match to file #{k} ({self.stores[k].name}) {label}: {self.weights[k]:6.4f}  "
            f"pR: {self.class_pr(k):6.4f}  \n"
        )

    def _figures(self, k: int) -> str:
        # CRM114 prints the total as a signed 32-bit number, so one refuted below 0 is negative.
        total = (int(self.stores[k].total()) + 2**31) % 2**32 - 2**31
        return f"features: {total}, hits: {self.hits[k]}, prob: {self.weights[k]:3.2e}"


class OsbfScores(Scores):
    """`known` is how many of the text's features each class has."""

    known: list[int]

    def _figures(self, k: int) -> str:
        return f"hits: {self.hits[k]}, ufeats: {self.known[k]}, prob: {self.weights[k]:3.2e}"


class WinnowScores(Scores):
    """A class's weight is the sum of its features' weights, and its hits are those it has."""

    def pr(self, success: int = 1) -> float:
        return 10 * super().pr(success)

    def class_pr(self, k: int) -> float:
        return 10 * (log10(self.weights[k]) - log10(max(self.hits[k], 1)))

    def probability(self, success: int = 1) -> float:
        within = _add(self.floor, self.weights[:success])
        return within / (within + _add(self.floor, self.weights[success:]))

    def _best(self) -> tuple[int, str]:
        return max(range(len(self.stores)), key=self.class_pr), "weight"

    def _figures(self, k: int) -> str:
        return (
            f"features: {self.stores[k].total():.2f}, unseen: {self.features - self.hits[k]:3.2e}, "
            f"weight: {self.weights[k]:3.2e}"
        )
