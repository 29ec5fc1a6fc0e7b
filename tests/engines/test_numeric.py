import hashlib
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy.engines import numeric
from crmpy.engines.batch import Features


def measured(measurement, value):
    measurements = numeric.Quantities()
    measurements.values[measurement] = value
    return measurements


def keys(measurement, value):
    batch = Features()
    measured(measurement, value).append_to(batch, 0)
    return list(batch.h1)[measurement * numeric.BANKS :][: numeric.BANKS]


def shared(measurement, one, other):
    return len(set(keys(measurement, one)) & set(keys(measurement, other))) / numeric.BANKS


def test_the_nearer_two_values_are_the_more_features_they_share():
    sizes = [1000 * 1.3**power for power in range(25)]
    shares = [
        np.mean([shared(numeric.SIZE, size, size * ratio) for size in sizes])
        for ratio in (1.1, 1.5, 3, 1000)
    ]
    assert shares == sorted(shares, reverse=True)
    assert shares[0] > 0.8
    assert shares[-1] < 0.05


def test_none_and_missing_are_near_nothing():
    assert shared(numeric.LINKS, 0, 1) == shared(numeric.LINKS, 0, math.nan) == 0


def test_the_hours_form_a_ring():
    assert all(shared(numeric.HOUR, hour, (hour + 1) % 24) >= 0.75 for hour in range(24))
    assert all(shared(numeric.HOUR, hour, hour + 12) <= 0.25 for hour in range(12))


def test_a_delay_has_a_sign():
    assert shared(numeric.DELAY, -1, 1) >= 0.5
    assert shared(numeric.DELAY, -86400, 86400) == 0


@given(st.lists(st.floats(), min_size=len(numeric.NAMES), max_size=len(numeric.NAMES)))
def test_any_values_append_the_same_number_of_distinct_features(values):
    measurements, batch = numeric.Quantities(), Features()
    batch.h1[0], batch.count = 5, 1
    for at, value in enumerate(values):
        measurements.values[at] = value
        assert 0 <= numeric.point_of(at, value) < numeric.POINTS
        assert measurements.describe(at * numeric.BANKS).startswith(numeric.NAMES[at])
    measurements.append_to(batch, 9)
    assert batch.h1[0] == 5
    assert len(set(batch.h1[: batch.count])) == batch.count == 1 + numeric.FEATURES
    assert set(batch.kind[1 : batch.count]) == {9}


@pytest.mark.parametrize(
    ("measurement", "value", "name"),
    [
        (numeric.LINKS, 41, "links: about 40"),
        (numeric.LINKS, 3, "links: 3"),
        (numeric.LINKS, 0, "links: none"),
        (numeric.SIZE, 14321, "size: about 14,000 bytes"),
        (numeric.CAPITALS, 0.31, "capitals: about 30%"),
        (numeric.DIGITS, 0.002, "digits: under 1%"),
        (numeric.HOUR, 3.7, "sending hour: about 03:00"),
        (numeric.DELAY, -11000, "delay: about -3 hours"),
        (numeric.DELAY, math.nan, "delay: unknown"),
    ],
)
def test_names(measurement, value, name):
    assert measured(measurement, value).describe(measurement * numeric.BANKS + 7) == name


def test_the_keys_that_stored_models_depend_on():
    values = (math.nan, -90, 0, 0.02, 0.5, 1, 7, 23, 5000, 1e12)
    every = [keys(at, value) for at in range(len(numeric.NAMES)) for value in values]
    assert hashlib.sha256(repr(every).encode()).hexdigest()[:16] == "97c02fe3750f9ddc"
