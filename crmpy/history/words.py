"""A block's words and the rows that hold each, as one string that is quick to search.

Each distinct word is followed by its rows, two control characters for each. Words and searches
hold none of those, so finding a search's word anywhere in the string finds it within a word.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence

BLOCK = 512
_CODES = [bytes(divmod(place, 32)) for place in range(BLOCK)]
_PLACES = {int.from_bytes(code, sys.byteorder): place for place, code in enumerate(_CODES)}
_CONTROLS_AS_SPACES = bytes(max(byte, 32) for byte in range(256))
_THE_ROWS = re.compile(rb"[^\0-\x1f]*([\0-\x1f]+)")
# A shorter word is within so many others that reading the rows is quicker than listing them.
_SHORTEST = 3


def searchable(*texts: str) -> bytes:
    return " ".join(texts).casefold().encode(errors="replace").translate(_CONTROLS_AS_SPACES)


def index(rows: Iterable[tuple[int, bytes]]) -> bytes:
    """From one block's ids, each with its `searchable` text."""
    entries: dict[bytes, list[bytes]] = defaultdict(list)
    for number, text in rows:
        code = _CODES[number % BLOCK]
        for word in text.split():
            entries[word].append(code)
    return b"".join([word + b"".join(codes) for word, codes in entries.items()])


def places(words: bytes, wanted: Sequence[bytes]) -> Sequence[int]:
    """The places in the block of rows that may hold all that is wanted. No other row does."""
    common: set[int] | None = None
    for word in wanted:
        at = words.find(word)
        if at >= 0 and len(word) < _SHORTEST:
            continue
        codes = []
        while at >= 0 and (entry := _THE_ROWS.match(words, at)):
            codes.append(entry[1])
            at = words.find(word, entry.end())
        found = memoryview(b"".join(codes)).cast("H")
        if not (common := set(found) if common is None else common.intersection(found)):
            return ()
    return range(BLOCK) if common is None else [_PLACES[code] for code in common]
