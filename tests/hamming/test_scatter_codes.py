import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy import hamming
from crmpy.hamming import BarCode, ScatterCode, Span, ThermometerCode, distance
from crmpy.hamming.words import RESTART, draw, walk

PAPER_DISTANCES = [0, 9, 17, 23, 28, 32, 35, 38, 40, 42, 43]


def distances_from_start(rate, steps, bits=100, seeds=2000, **options):
    """By seed, then by step."""
    span = Span(0, steps, rate=rate)
    codes = (ScatterCode(span, bits=bits, seed=seed, **options).words for seed in range(seeds))
    return np.array([distance(words[0], words) for words in codes])


def as_hex(word):
    return np.packbits(word, bitorder="little").tobytes()[::-1].hex()


def splitmix(seed, count):
    mixed = (seed + (count + 1) * 0x9E3779B97F4A7C15) % 2**64
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
    return mixed ^ mixed >> 31


def test_the_formula_gives_the_papers_distances():
    assert [round(hamming.expected_distance(100, 10 * t)) for t in range(11)] == PAPER_DISTANCES


@pytest.mark.parametrize("rate", [0.1, 0.025])
def test_codes_have_the_expected_distances(rate):
    measured = distances_from_start(rate, 10).mean(axis=0)[::2]
    expected = [hamming.expected_distance(100, 100 * rate * t) for t in range(0, 11, 2)]
    assert measured == pytest.approx(expected, abs=0.4)


@pytest.mark.parametrize(("rate", "radius"), [(0.1, 3), (0.05, 7)])
def test_the_papers_radii(rate, radius):
    assert round(hamming.radius_of_association(100, rate)) == radius
    measured = distances_from_start(rate, 12, seeds=500).mean(axis=0)
    crossing = np.interp(25, measured, range(13))
    assert crossing == pytest.approx(hamming.radius_of_association(100, rate), abs=0.15)


@pytest.mark.parametrize(("bits", "flips"), [(20, 10), (100, 30), (256, 200)])
def test_the_variance_by_formula_by_recurrence_and_by_measurement(bits, flips):
    chances, apart = hamming.distance_chances(bits, flips), np.arange(bits + 1)
    mean = chances @ apart
    assert mean == pytest.approx(hamming.expected_distance(bits, flips))
    variance = hamming.distance_variance(bits, flips)
    assert chances @ (apart - mean) ** 2 == pytest.approx(variance)
    measured = distances_from_start(flips / bits, 1, bits)[:, 1]
    assert measured.var() == pytest.approx(variance, rel=0.12)


def test_capacity_follows_the_formula():
    assert hamming.capacity(100, 1e-6) == pytest.approx(3355, abs=1)


@pytest.mark.parametrize("step", [0.1, 2])
def test_a_radius_is_in_the_units_of_the_numbers(step):
    words = ScatterCode(Span(0, 6000, step, radius=12)).encode(np.arange(0, 6001, 12))
    assert distance(words[:-1], words[1:]).mean() == pytest.approx(64, abs=1)


def test_a_rate_for_another_hamming_radius():
    rate = hamming.scatter_rate(256, 5, hamming_radius=30)
    assert hamming.expected_distance(256, 5 * rate * 256) == pytest.approx(30)


def test_decoding_survives_noise_and_can_refuse_a_stranger():
    code = ScatterCode(Span(-50, 50, 0.5))
    assert np.array_equal(code.decode(code.encode(code.points)), code.points)
    noisy = hamming.with_noise(code.words, 50)
    assert (distance(noisy, code.words) == 50).all()
    assert np.abs(code.decode(noisy) - code.points).max() <= 1.5
    assert np.isnan(code.decode(hamming.random_words(20, 256), within=64)).all()


@given(st.floats(allow_nan=False))
def test_any_number_gets_the_nearest_point(value):
    code = ScatterCode(Span(0, 10), Span(10, 100, 10))
    held = min(max(value, 0), 100)
    assert abs(code.decode(code.encode(value)) - held) == np.abs(code.points - held).min()


def test_rates_vary_along_the_range_and_a_gap_restarts_the_walk():
    code = ScatterCode(Span(0, 300, rate=0.01), Span(300, 900, 2, rate=0.1), Span(901, 910))
    steps = distance(code.words[:-1], code.words[1:])
    assert steps[:300].mean() == pytest.approx(2.56, abs=0.1)
    assert steps[300:600].mean() == pytest.approx(hamming.expected_distance(256, 25.6), abs=0.5)
    assert steps[300] < 30 < 100 < steps[600]


def test_steps_fitted_to_samples_are_fine_where_they_crowd():
    samples = np.arange(1000) ** 3
    code = ScatterCode(*hamming.spans_for(samples, 10))
    assert code.points == pytest.approx(np.quantile(samples, np.linspace(0, 1, 11)))
    assert len(ScatterCode(*hamming.spans_for([7, 7], 10))) == 1


@pytest.mark.parametrize("bits", [3, 64, 101])
def test_constant_weight(bits):
    code = ScatterCode(Span(0, 200, rate=0.3), Span(300, 310), bits=bits, constant_weight=True)
    assert set(code.words.sum(axis=1).tolist()) == {bits // 2}


def test_constant_weight_scatters_at_nearly_the_same_rate():
    measured = distances_from_start(0.1, 10, seeds=500, constant_weight=True).mean(axis=0)
    assert measured == pytest.approx(PAPER_DISTANCES, abs=1.2)


def test_the_older_codes_merge_neighbours_that_a_scatter_code_keeps_apart():
    values = [40, 41, 43, 140, 143, 170, 220, 700]
    thermometer, bar = ThermometerCode(40, 700, 100), BarCode(40, 700, 100, width=10)
    assert (len(thermometer), len(bar)) == (101, 100)
    assert distance(thermometer.words[0], thermometer.words).tolist() == list(range(101))
    assert distance(bar.words[0], bar.words[:13]).tolist() == [*range(0, 21, 2), 20, 20]
    for code in (thermometer, bar):
        assert len(set(code.decode(code.encode(values)))) < len(values)
    scatter = ScatterCode(Span(40, 700), bits=100)
    assert scatter.decode(scatter.encode(values)).tolist() == values


def test_the_generator_is_splitmix64():
    assert draw(1234567, 0) == 6457827717110365317
    assert all(draw(2**64 - 5, count) == splitmix(2**64 - 5, count) for count in range(50))


def test_words_follow_the_documented_algorithm():
    streams = splitmix(7, 0)
    first = splitmix(streams, 0)
    word = (splitmix(first, 0) | splitmix(first, 1) << 64) % 2**100
    code = ScatterCode(Span(0, 5, rate=0.1), bits=100, seed=7)
    for point in range(1, 6):
        for flip in range(10):
            word ^= 1 << ((splitmix(splitmix(streams, point), flip) >> 32) * 100 >> 32)
        assert int(as_hex(code.encode(point)), 16) == word


def test_known_words():
    span = Span(0, 100, radius=10)
    assert as_hex(ScatterCode(span, bits=100, seed=1).encode(42)) == "01589eb69433fd67773a972338"
    balanced = ScatterCode(span, bits=100, seed=1, constant_weight=True)
    assert as_hex(balanced.encode(42)) == "0c81cade16f2d5caee6124b6d0"
    assert as_hex(hamming.random_words(2, 100, seed=1)[1]) == "0ff8c23a560bc4ae3918a0287a"


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Span(1, 0), "low to high"),
        (lambda: Span(0, math.inf), "low to high"),
        (lambda: Span(0, 1, 0), "step"),
        (lambda: Span(0, 1e18), "at most"),
        (lambda: Span(0, 1, rate=0.1, radius=1), "not both"),
        (lambda: Span(0, 1, rate=1e9), "rate"),
        (lambda: ScatterCode(Span(0, 1, radius=1e-9)), "step smaller"),
        (lambda: ScatterCode(), "needs a span"),
        (lambda: ScatterCode(Span(0, 5), Span(3, 9)), "overlaps"),
        (lambda: ScatterCode(Span(0, 5), bits=10**12), "too large"),
        (lambda: ScatterCode(Span(0, 5)).encode(None), "missing"),
        (lambda: ScatterCode(Span(0, 5)).decode([0, 1]), "256 bits"),
        (lambda: distance([0, 2], [0, 1]), "0 and 1"),
        (lambda: BarCode(0, 1, 10, width=10), "width"),
        (lambda: hamming.scatter_rate(100, 1, 50), "below 50"),
        (lambda: walk(np.zeros(1, np.uint64), 65, 0, [RESTART], False), "does not fit"),
    ],
)
def test_bad_arguments_name_the_cause(attempt, cause):
    with pytest.raises(ValueError, match=cause):
        attempt()


def test_what_a_delivery_loads_needs_no_numpy():
    program = "import sys, crmpy.engines.numeric; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
