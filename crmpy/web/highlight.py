"""Colouring a message's words by their weight in its evidence."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import groupby

from crmpy.verdict import Evidence

# Thai, Japanese and Chinese have no spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"([{_UNSPACED}]|[^\W_{_UNSPACED}]+|[!$%?£€])")
# A word's shade is how many of these shares of the heaviest word's weight it reaches.
SHADES = (0.12, 0.3, 0.6)
# For each place in a message, the values of `Evidence.source` that colour its words.
TEXT, HIDDEN = ("text", "body"), ("hidden text", "body")
SUBJECT, SENDER = ("subject", "text", "header"), ("from", "header")

# Some text, the class that colours it if any does, and its share of the pR.
Piece = tuple[str, str, float]


class Highlighter:
    def __init__(self, evidence: Iterable[Evidence]) -> None:
        self._weights: dict[Collection[str], dict[str, float]] = {
            place: defaultdict(float) for place in (TEXT, HIDDEN, SUBJECT, SENDER)
        }
        for piece in evidence:
            words = _WORD.findall(piece.text.lower())
            for place, weights in self._weights.items():
                for word in words if piece.source in place else ():
                    weights[word] += piece.weight / len(words)
        body = self._weights[TEXT] or self._weights[SUBJECT] or self._weights[HIDDEN]
        self._heaviest = max(map(abs, body.values()), default=0) or 1

    def pieces(self, text: str, place: Collection[str]) -> list[Piece]:
        """Split `text` into pieces of one colour each. `place` is where it stands, such as TEXT."""
        weights, heaviest = self._weights[place], self._heaviest

        def shaded_weight(token: str) -> float:
            weight = weights.get(token.lower(), 0.0)
            return weight if abs(weight) >= SHADES[0] * heaviest else 0.0

        pieces = []
        for weight, run in groupby(filter(None, _WORD.split(text)), shaded_weight):
            shade = sum(abs(weight) >= share * heaviest for share in SHADES)
            colour = f"{'good' if weight > 0 else 'spam'} shade{shade}" if weight else ""
            pieces.append(("".join(run), colour, weight))
        return pieces
