import random

import numpy as np
import pytest

from crmpy.hamming import SequenceMemory


def taught(*sequences, **options):
    memory = SequenceMemory(**options)
    for sequence in sequences:
        memory.learn(sequence)
    return memory


def even(*symbols):
    return dict.fromkeys(symbols, 1 / len(symbols))


@pytest.mark.parametrize("seed", range(8))
def test_the_published_table(seed):
    memory = taught("ABCDE", "XBCYZ", seed=seed)
    table = {
        "A": [even("B"), even("C"), {"D": 0.84, "Y": 0.16}, {"E": 0.84, "Z": 0.16}],
        "X": [even("B"), even("C"), {"Y": 0.84, "D": 0.16}, {"Z": 0.84, "E": 0.16}],
        "B": [even("C"), even("D", "Y"), even("E", "Z")],
        "C": [even("D", "Y"), even("E", "Z")],
        "D": [even("E")],
        "Y": [even("Z")],
        "E": [],
        "Z": [],
    }
    for cue, row in table.items():
        tolerance = 0.13 if cue in "AX" else 0.03
        assert list(memory.predictions(cue, 9)) == [pytest.approx(x, abs=tolerance) for x in row]


def test_the_weight_of_the_right_branch_over_many_seeds():
    weights = [
        list(taught("ABCDE", "XBCYZ", seed=seed).predictions("A", 3))[2]["D"] for seed in range(150)
    ]
    assert np.mean(weights) == pytest.approx(0.84, abs=0.015)
    assert np.mean([0.74 <= round(weight, 2) <= 0.93 for weight in weights]) > 0.95


def test_a_prefix_carries_its_context_and_an_unknown_one_does_not():
    memory = taught("ABCDE", "XBCYZ")
    assert next(memory.predictions("XBC", 1))["Y"] > 0.74
    assert next(memory.predictions("QBC", 1)) == pytest.approx(even("D", "Y"), abs=0.03)
    assert list(memory.predictions("Q", 1)) == list(memory.predictions("", 1)) == []


def test_a_column_shared_by_chance_does_not_continue_an_ended_sequence():
    assert list(taught("ABCDE", "XBCYZ", columns=400).predictions("E", 1)) == []
    assert list(taught("ABCDE", "XBCYZ", columns=400, gated=False).predictions("E", 1)) != []


def test_surprise():
    memory = taught("ABCDE", "XBCYZ")
    assert sum(memory.surprise("ABCDE")) < 0.5 < 2 < sum(memory.surprise("ABCYZ"))
    assert memory.surprise("AQ") == SequenceMemory().surprise("AB") == [10]
    memory.learn("AQ")
    assert memory.surprise("AQ") == [pytest.approx(1, abs=0.1)]


def test_a_cutoff_keeps_a_long_sequence_of_few_symbols_from_dissolving():
    sequence = ["start", *random.Random(1).choices("abcdefghij", k=200)]

    def share_right(cutoff):
        recalled = taught(sequence, cutoff=cutoff).predictions(["start"], 200)
        return np.mean([next(iter(n)) == s for n, s in zip(recalled, sequence[1:], strict=True)])

    assert share_right(0) < 0.3
    assert share_right(0.5) == 1


def test_a_bad_symbol_teaches_nothing():
    memory = SequenceMemory()
    with pytest.raises(TypeError, match="string"):
        memory.learn(["A", "B", 3])
    assert len(memory) == 0
