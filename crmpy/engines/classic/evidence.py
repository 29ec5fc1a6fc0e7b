"""Which phrases of a text decided a CRM114 classifier's score."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from crmpy.engines.classic.classifier import TextClassifier
from crmpy.mail.mime.header import header_end
from crmpy.verdict import Evidence

if TYPE_CHECKING:
    from crmpy.engines.classic.stores.store import Store

LONGEST_TOKEN = 60  # As shown, so that a phrase fits on a line or two.


def evidence(classifier: TextClassifier, text: bytes, stores: Sequence[Store]) -> list[Evidence]:
    """Heaviest first. A token that a feature leaves out is shown as an underscore."""
    features, tokens = classifier.extract(text), classifier.tokens
    markovian = classifier.recipe.classifier == "markovian"
    unigram = classifier.recipe.has("unigram") and classifier.recipe.classifier != "osbf"
    per_token = 1 if unigram else 16 if markovian else 4
    places: dict[tuple[int, int], tuple[int, int]] = {}
    for at in range(len(features)):
        kind = features.kind[at]
        # Bit d is set if the token d places back is part of the feature.
        window = 1 if unigram else 1 | kind << 1 if markovian else 1 | 1 << kind
        places.setdefault((features.h1[at], features.h2[at]), (at, window))

    shares: list[float] = []
    classifier.classify(text, stores, shares)
    body = header_end(text)
    spans = [(tokens.edges[2 * at], tokens.edges[2 * at + 1]) for at in range(tokens.count)]
    words = [text[start:end][:LONGEST_TOKEN].decode(errors="replace") for start, end in spans]
    weights: dict[tuple[str, str], float] = defaultdict(float)
    for at, share in enumerate(shares):
        if not share:
            continue
        place, window = places[features.h1[at], features.h2[at]]
        last = place // per_token
        if classifier.measurements and last >= len(words):
            measurement = classifier.measurements.describe(place - per_token * len(words))
            weights["measure", measurement] += share
        else:
            backs = reversed(range(min(window.bit_length(), last + 1)))
            phrase = " ".join(words[last - back] if window >> back & 1 else "_" for back in backs)
            weights["header" if spans[last][0] < body else "body", phrase] += share
    found = [Evidence(source, phrase, weight) for (source, phrase), weight in weights.items()]
    return sorted(found, key=lambda item: -abs(item.weight))
