"""A short, seeded run of each fuzz target, and the inputs that longer runs have found."""

import random

import pytest

from tests.fuzz_targets import TARGETS


def mutations(seed, draw):
    yield seed
    for _ in range(150):
        data = bytearray(seed)
        for _ in range(draw.randrange(1, 6)):
            at = draw.randrange(len(data) + 1)
            data[at : at + draw.randrange(4)] = draw.randbytes(draw.choice([0, 1, 1, 7]))
        yield bytes(data)


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_damaged_input_is_refused_or_handled(target):
    for seed in TARGETS[target]:
        for data in mutations(seed, random.Random(1)):
            target(data)
