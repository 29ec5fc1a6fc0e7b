"""A short, seeded run of each fuzz target, and the inputs that longer runs have found."""

import random

import pytest

from tests import fuzz_grammars
from tests.fuzz_targets import TARGETS


def mutations(seed, seeds, draw):
    yield seed
    for _ in range(200):
        data = bytearray(seed)
        for _ in range(draw.randrange(1, 6)):
            at, donor = draw.randrange(len(data) + 1), draw.choice(seeds)
            graft = donor[draw.randrange(len(donor)) :][: draw.randrange(20)]
            noise = draw.randbytes(draw.choice([0, 1, 1, 7]))
            data[at : at + draw.randrange(9)] = draw.choice([graft, noise, noise, b"\n"])
        yield bytes(data[: draw.choice([None, draw.randrange(len(data) + 1)])])


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_damaged_input_is_refused_or_handled(target):
    for seed in TARGETS[target]:
        for data in mutations(seed, TARGETS[target], random.Random(1)):
            target(data)


@pytest.mark.parametrize("name", fuzz_grammars.TARGETS)
def test_inputs_from_a_grammar_are_handled(name):
    target, make, _ = fuzz_grammars.TARGETS[name]
    for seed in range(15):
        target(make(random.Random(seed)))
