"""The digests and sketches of whole messages, and the calibration that rests on them."""

import random
from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as some

from crmpy.engines.fused.calibration import SPAM_PR, bars_for, honest_pr
from crmpy.engines.fused.digests import ABSENT, DigestTable
from crmpy.engines.fused.ring import CONTENT, SLOT_BYTES, SketchRing
from crmpy.engines.fused.sketches import Sketch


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


def sketch(keys, size=128):
    made = Sketch((0,), size)
    made.draw(array("Q", keys), array("I", [0, len(keys)]))
    return made


@pytest.mark.parametrize("size", [128, 256])
@pytest.mark.parametrize("count", [30, 1000])
@pytest.mark.parametrize("shared", [0, 0.4, 0.8, 1])
def test_likeness_estimates_the_jaccard_index(size, count, shared):
    draw, estimates = random.Random(1), []
    for _ in range(30):
        keys = [draw.getrandbits(64) for _ in range(2 * count)]
        other = keys[round(count * (1 - shared)) :][:count]
        estimates.append(sketch(keys[:count], size).nearest(sketch(other, size).code(), 1, 0, 1))
    assert sum(estimates) / 30 == pytest.approx(shared / (2 - shared), abs=0.04)


def test_a_ring_holds_its_latest_messages():
    ring, draw = SketchRing(memoryview(bytearray(4 + 8 * SLOT_BYTES))), random.Random(1)
    codes = [sketch([draw.getrandbits(64) for _ in range(300)]) for _ in range(21)]
    for serial, code in enumerate(codes, 1):
        ring.add([sketch([1], 256), sketch([1]), code], serial)
    ring.remove(20)
    found = [(ring.nearest(CONTENT, code, 1), ring.later) for code in codes]
    assert [later for likeness, later in found if likeness > 0.5] == [7, 6, 5, 4, 3, 2, 0]


amounts = some.floats(-8, 8)


@given(some.floats(0.001, 8), amounts, amounts, amounts, some.floats(0, 2), some.floats(0, 2))
def test_more_margin_or_evidence_never_looks_better(margin, evidence, first, second, more, extra):
    pr = honest_pr(margin, evidence, first, second)
    assert honest_pr(margin + more, evidence + extra, first, second) <= pr + 1e-9
    assert pr < 0
    if margin < first - 0.03 or evidence < second - 0.03:
        assert round(pr, 2) > SPAM_PR


def test_the_bars_rise_with_little_ham_and_bear_with_wrong_labels():
    draw = random.Random(1)
    ham, spam = ([draw.gauss(mean, 0.8) for _ in range(256)] for mean in (-2.5, 2.5))
    settled = bars_for(ham, spam, spam, 2000)
    young = bars_for(ham[:10], spam, spam, 10)
    assert all(high > low for high, low in zip(young, settled, strict=True))
    assert bars_for(ham + spam[:8], spam, spam, 2000) == pytest.approx(settled, abs=0.1)
