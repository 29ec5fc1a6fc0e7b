import random
from array import array

import pytest

from crmpy.engines.fused.stores import buckets, sdm_tally
from crmpy.engines.fused.stores.tally import Tallies


def columns(tallies):
    return list(zip(tallies.spam, tallies.ham, tallies.weight, strict=True))[: tallies.count]


@pytest.mark.parametrize("module", [buckets, sdm_tally])
@pytest.mark.parametrize("size", [64, 8000])
def test_looking_up_gives_what_locating_and_reading_do(module, size):
    draw, tallies = random.Random(size), Tallies()
    store = module.open_store(memoryview(bytearray(module.size_for(size))))
    # Some keys end in 16 zero bits, which is also how a free bucket is marked.
    keys = [draw.getrandbits(64) >> shift << shift for shift in [0, 0, 0, 16] * 500]
    tallies.resize(300)
    for turn in range(20):
        store.locate(array("Q", draw.sample(keys[:1500], 300)), tallies, True)
        store.tally(tallies, turn % 2, 1)
        tallies.value[:] = 1
        store.adjust(tallies, draw.uniform(-1, 1))
    asked = array("Q", keys)
    tallies.resize(len(keys))
    store.locate(asked, tallies, False)
    store.read(tallies)
    expected, tallies = columns(tallies), Tallies()
    tallies.resize(len(keys))
    store.look_up(asked, tallies)
    assert columns(tallies) == expected
    assert min(weight for _, _, weight in expected) < 0 < max(spam for spam, _, _ in expected)
