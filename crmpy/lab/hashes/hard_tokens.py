"""Made-up text whose tokens are hard to hash."""

import random
from base64 import b64encode
from collections.abc import Callable, Iterator
from itertools import combinations, count, islice, product
from string import ascii_lowercase

# About as many as the tokens of 6,000 messages. An ideal 32-bit hash loses 10 of them.
TOKENS = 300_000
_TOKENS_A_TEXT = 200


def _near_identical() -> Iterator[bytes]:
    """One address, with two of its characters replaced."""
    stem = b"HTTP://WWW.EXAMPLE.COM/CGI-BIN/UNSUBSCRIBE?ID=0000"
    for first, second in combinations(range(len(stem)), 2):
        for letters in product(ascii_lowercase.encode(), repeat=2):
            token = bytearray(stem)
            token[first], token[second] = letters
            yield bytes(token)


def _numeric() -> Iterator[bytes]:
    return (b"%d" % number for number in count(1_000_000))


def _base64() -> Iterator[bytes]:
    """Full lines of mostly zero bytes, as in a bitmap or a program."""
    generator = random.Random(0)
    while True:
        line = bytearray(57)
        for place in generator.sample(range(57), 3):
            line[place] = generator.randrange(1, 256)
        yield b64encode(line)


FAMILIES: dict[str, Callable[[], Iterator[bytes]]] = {
    "near-identical": _near_identical,
    "numeric": _numeric,
    "base64": _base64,
}


def hard_texts(family: str) -> list[bytes]:
    tokens = list(islice(FAMILIES[family](), TOKENS))
    starts = range(0, len(tokens), _TOKENS_A_TEXT)
    return [b" ".join(tokens[start : start + _TOKENS_A_TEXT]) for start in starts]
