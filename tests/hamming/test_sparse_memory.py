import numpy as np
import pytest

from crmpy import hamming
from crmpy.hamming import BankedMemory, RadiusMemory, distance, random_words, with_noise
from crmpy.hamming.words import select


@pytest.fixture(params=["radius", "banked"])
def make(request):
    if request.param == "radius":
        return lambda **options: RadiusMemory(256, 10_000, **options)
    return lambda **options: BankedMemory(256, 64, 8, **options)


def test_the_textbook_radius_activates_one_location_in_a_thousand():
    assert hamming.chance_within(1000, 451) == pytest.approx(0.00107, abs=1e-5)
    assert hamming.theory.radius_for(1000, 1_000_000**-0.5) == 451
    memory = RadiusMemory(1000, 50_000, 451, data_bits=1)
    active = [len(memory.activated(address)) for address in random_words(100, 1000)]
    assert np.mean(active) / 50_000 == pytest.approx(0.00107, rel=0.05)


def test_reading_again_cleans_up_noise(make):
    memory, patterns = make(), random_words(100, 256)
    memory.write(patterns)
    cues = with_noise(patterns, 40)
    once, settled = distance(memory.read(cues), patterns), distance(memory.recall(cues), patterns)
    assert 0 < once.mean() < 20
    assert (settled == 0).mean() > max(0.95, (once == 0).mean())
    assert distance(memory.recall(with_noise(patterns, 128)), patterns).mean() > 100


def test_overload_degrades_gently(make):
    memory, patterns = make(), random_words(4000, 256)
    memory.write(patterns)
    assert 0 < distance(memory.read(patterns[:50]), patterns[:50]).mean() < 50


def test_near_numbers_read_the_same_data(make):
    code = hamming.ScatterCode(hamming.Span(0, 1000, radius=30))
    memory, labels = make(data_bits=16), random_words(3, 16)
    memory.write(code.encode([100, 500, 900]), labels)
    assert np.array_equal(memory.read(code.encode([95, 506, 903])), labels)


def test_counters_saturate(make):
    memory, word = make(), random_words(1, 256)
    memory.write(word.repeat(300, axis=0))
    assert np.array_equal(memory.read(word), word)
    assert (memory.counters.min(), memory.counters.max()) == (-127, 127)


def test_a_bank_is_picked_by_its_coordinates_alone():
    memory = BankedMemory(100, 7, 5, seed=3)
    for address in random_words(20, 100):
        picked = address[memory.coordinates] @ (1 << np.arange(5))
        assert np.array_equal(memory.activated(address), 32 * np.arange(7) + picked)


def test_selection_reaches_both_ends_of_a_bank_of_any_size():
    locations = np.zeros(8, np.uint32)
    select(np.array([0, 2**64 - 1], np.uint64), 4, 16, 1000, locations)
    assert locations.tolist() == [0, 1000, 2000, 3000, 999, 1999, 2999, 3999]
    with pytest.raises(ValueError, match="fields"):
        select(np.zeros(1, np.uint64), 4, 16, 1000, locations)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: RadiusMemory(1000, 10**12), "at most"),
        (lambda: RadiusMemory(10, 10, 11), "radius"),
        (lambda: BankedMemory(10, 0, 4), "at least one"),
        (lambda: BankedMemory(10, 4, 11), "width"),
        (lambda: BankedMemory(4, 1, 2).write([[0, 1, 0, 1]] * 2, [0, 1, 0, 1]), "each address"),
        (lambda: BankedMemory(4, 1, 2, data_bits=1).recall([0, 1, 0, 1]), "as long as"),
    ],
)
def test_bad_arguments_name_the_cause(attempt, cause):
    with pytest.raises(ValueError, match=cause):
        attempt()
