import random

import pytest

from tests.mail.fuzz_targets import TARGETS


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_damage_is_refused_or_read(target):
    draw = random.Random(1)
    for _ in range(2000):
        data = bytearray(draw.choice(TARGETS[target]))
        for _ in range(draw.randrange(1, 5)):
            at, donor = draw.randrange(len(data) + 1), draw.choice(TARGETS[target])
            graft = donor[draw.randrange(len(donor)) :][: draw.randrange(20)]
            data[at : at + draw.randrange(9)] = draw.choice([graft, draw.randbytes(1), b"", b"\n"])
        target(bytes(data[: draw.choice([None, draw.randrange(len(data) + 1)])]))
