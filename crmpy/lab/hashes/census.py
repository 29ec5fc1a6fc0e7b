"""The true features of some texts, told apart by their bytes and not by any hash.

A true feature is OSB's: a token, an earlier token or the start of the text, and their distance.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from crmpy.lab.hashes.variants import CRM114, Variant

Words = NDArray[np.uint64]
Places = NDArray[np.int64]

REACH = 4
START = 0


def distinct(values: Words | Places) -> int:
    """As len(np.unique(values)), several times faster."""
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(values))


class Census:
    """Tokens are numbered from 1, and features from 0, both in order of first appearance."""

    def __init__(self, texts: Iterable[bytes]) -> None:
        self._texts = []
        classifier = CRM114.osb()
        numbers = {b"": START}
        stream = []
        for text in texts:
            self._texts.append(text)
            classifier.extract(text)
            edges = np.asarray(classifier.tokens.edges)[: 2 * classifier.tokens.count].reshape(
                -1, 2
            )
            found = [numbers.setdefault(text[a:b], len(numbers)) for a, b in edges.tolist()]
            stream.append(np.array(found, np.int32))
        self.tokens = list(numbers)
        self._stream = np.concatenate(stream)
        lengths = [len(tokens) for tokens in stream]
        self._starts = np.append(0, np.cumsum(lengths))
        self._depth = np.concatenate([np.arange(length, dtype=np.int32) for length in lengths])
        self._token_places = np.unique(self._stream, return_index=True)[1]
        # A place counts features through all the texts, as the classifier emits them.
        everywhere = np.arange(len(self._stream)) * REACH
        firsts = [
            np.unique(self._codes(everywhere + gap), return_index=True)[1] * REACH + gap
            for gap in range(REACH)
        ]
        self._places = np.sort(np.concatenate(firsts))

    def __len__(self) -> int:
        return len(self._places)

    @property
    def token_count(self) -> int:
        return len(self.tokens) - 1

    def _parts(self, places: Places) -> tuple[Places, Places, Places]:
        at, distance = places // REACH, places % REACH + 1
        inside = self._depth[at] >= distance
        earlier = np.where(inside, self._stream[np.maximum(at - distance, 0)], START)
        return self._stream[at].astype(np.int64), earlier.astype(np.int64), distance

    def _codes(self, places: Places, aliases: Places | None = None) -> Places:
        current, earlier, distance = self._parts(places)
        if aliases is not None:
            current, earlier = aliases[current], aliases[earlier]
        return current << 32 | earlier << 2 | distance - 1

    def after_token_hashing(self, hashes: Words) -> Places:
        """A code for each feature, the same for two if only colliding tokens part them."""
        aliases = np.append(START, 1 + np.unique(hashes, return_inverse=True)[1])
        return self._codes(self._places, aliases)

    def phrase(self, feature: int) -> str:
        """A feature as text, with a dot for each token that it skips."""
        current, earlier, distance = (int(p[0]) for p in self._parts(self._places[[feature]]))
        first = self.tokens[earlier].decode() or "(start)"
        return " ".join([first, *"·" * (distance - 1), self.tokens[current].decode()])

    def hashed(self, variant: Variant) -> tuple[Words, Words]:
        """The hash of each token and the key of each feature, from the product's own classifier."""
        classifier = variant.osb()
        hashes, keys = [], []
        token_cuts = np.searchsorted(self._token_places, self._starts)
        cuts = np.searchsorted(self._places, REACH * self._starts)
        for number, text in enumerate(self._texts):
            features, start = classifier.extract(text), self._starts[number]
            new = self._token_places[token_cuts[number] : token_cuts[number + 1]] - start
            hashes.append(np.asarray(classifier.tokens.hashes)[new])
            new = self._places[cuts[number] : cuts[number + 1]] - REACH * start
            keys.append(np.asarray(features.h1)[new] | np.asarray(features.h2)[new] << 32)
        return np.concatenate(hashes), np.concatenate(keys)

    def single_keys(self, variant: Variant) -> Words:
        """The key of each token as a feature by itself."""
        classifier = variant.osb("unigram")
        keys = [np.zeros(0, np.uint64)]
        for start in range(1, len(self.tokens), 400):
            features = classifier.extract(b" ".join(self.tokens[start : start + 400]))
            h1, h2 = (np.asarray(half)[: len(features)] for half in (features.h1, features.h2))
            keys.append(h1 | h2 << 32)
        return np.concatenate(keys)
