import numpy as np
import pytest

from crmpy.lab.calibration import bands, past_warm_up, thresholds_for
from crmpy.lab.online import Run


def honest_run(count=200_000):
    draw = np.random.default_rng(1)
    scores = draw.uniform(-3, 3, count)
    return Run(scores, draw.random(count) < 1 / (1 + 10**scores), np.full(count, "unsure"))


def test_honest_scores_lie_on_the_line():
    found = bands(honest_run())
    assert sum(band.ham + band.spam for band in found) == 200_000
    assert [band.observed for band in found] == pytest.approx([b.mean_pr for b in found], abs=0.2)


@pytest.mark.parametrize("percent", [0, 0.1, 1, 30])
def test_the_threshold_is_the_highest_that_loses_no_more(percent):
    run = honest_run(20_000)
    chosen, ham = thresholds_for(run, percent, 0.5), np.round(run.scores[~run.spam], 2)
    assert chosen.ham_lost == 100 * (ham <= chosen.spam_threshold).mean() <= percent
    assert 100 * (ham <= chosen.spam_threshold + 0.011).mean() > percent
    assert chosen.good_threshold > chosen.spam_threshold


def test_the_warm_up_is_left_out():
    spam = np.array([True] * 15 + [False] * 12 + [True])
    run = Run(np.arange(28.0), spam, np.full(28, "unsure"))
    assert list(past_warm_up(run).scores) == [25, 26, 27]
