"""The digests and sketches of whole messages."""

import random
from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as some

from crmpy.engines import blank_images
from crmpy.engines.fused.digests import ABSENT, DigestTable
from crmpy.engines.fused.ring import CONTENT, SLOT_BYTES, SketchRing
from crmpy.engines.fused.sketches import Sketch
from crmpy.settings import Recipe
from tests.engines.fused.test_fused import opened
from tests.letters import letter


@given(some.lists(some.tuples(some.integers(1, 40), some.sampled_from([True, False, None]))))
def test_a_row_of_digests_keeps_the_latest_sixteen(steps):
    table, expected = DigestTable(memoryview(bytearray(64))), {}
    for digest, flag in steps:
        expected.pop(digest, None)
        if flag is None:
            table.remove(digest)
        else:
            table.put(digest, flag)
            expected = dict([*expected.items(), (digest, flag)][-16:])
    assert [table.get(n) for n in range(1, 41)] == [expected.get(n, ABSENT) for n in range(1, 41)]


def sketch(keys):
    made = Sketch((0,))
    made.draw(array("Q", keys), array("I", [0, len(keys)]))
    return made


@pytest.mark.parametrize("count", [30, 1000])
@pytest.mark.parametrize("shared", [0, 0.4, 0.8, 1])
def test_likeness_estimates_the_jaccard_index(count, shared):
    draw, estimates = random.Random(1), []
    for _ in range(30):
        keys = [draw.getrandbits(64) for _ in range(2 * count)]
        other = keys[round(count * (1 - shared)) :][:count]
        estimates.append(sketch(keys[:count]).nearest(sketch(other).code(), 1, 0, 1))
    assert sum(estimates) / 30 == pytest.approx(shared / (2 - shared), abs=0.04)


def test_a_ring_holds_its_latest_messages():
    ring, draw = SketchRing(memoryview(bytearray(4 + 8 * SLOT_BYTES))), random.Random(1)
    codes = [sketch([draw.getrandbits(64) for _ in range(300)]) for _ in range(21)]
    for serial, code in enumerate(codes, 1):
        ring.add([sketch([1]), code], serial)
    ring.remove(20)
    held = [serial for code in codes for serial in ring.alike(CONTENT, code, 0.5)]
    assert held == [14, 15, 16, 17, 18, 19, 21]
    assert [ring.nearest(CONTENT, code, 1) > 0.5 for code in codes[-3:]] == [True, False, True]


def test_comparing_other_sketches_does_not_change_a_messages_own():
    model = opened(Recipe(), blank_images(Recipe()))
    message, other = letter(1, True), letter(2, False)
    foreign, own = model.sketch(other), model.sketch(message)
    assert model.same_campaign(foreign, own + foreign) == [1]
    assert model.sketch(message) == own
