import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from crmpy.lab.metrics import Ranking, error_estimate, paired_difference, resamples

# Few distinct scores, so that ties are common.
scored = st.lists(
    st.tuples(st.integers(-4, 4), st.booleans(), st.integers(1, 3)), min_size=2
).filter(lambda rows: len({spam for _, spam, _ in rows}) == 2)


@given(scored)
def test_the_ranking_error_is_scikit_learns(rows):
    scores, spam, weights = map(np.array, zip(*rows, strict=True))
    for given_weights in None, weights.astype(float):
        area = roc_auc_score(spam, -scores, sample_weight=given_weights)
        assert Ranking(scores, spam).error(given_weights) == pytest.approx(100 * (1 - area))


@given(scored, st.sampled_from([0, 0.1, 15.5, 100]))
def test_the_curve_and_its_cuts_are_scikit_learns(rows, ham_lost):
    scores, spam, _ = map(np.array, zip(*rows, strict=True))
    lost, caught, _ = roc_curve(spam, -scores, drop_intermediate=False)
    ranking = Ranking(scores, spam)
    assert np.allclose(ranking.curve(), (100 * lost, 100 * (1 - caught)))
    best = caught[100 * lost <= ham_lost].max()
    assert ranking.spam_missed_at(ham_lost) == pytest.approx(100 * (1 - best))


def test_one_class_has_no_ranking():
    with pytest.raises(ValueError, match="both spam and ham"):
        Ranking([1, 2], [True, True])


def test_resampling_keeps_each_classs_size():
    spam = np.arange(50) < 3
    for weights in resamples(spam, 20):
        assert (weights[spam].sum(), weights[~spam].sum()) == (3, 47)


def test_the_interval_is_as_wide_as_the_spread_between_corpora():
    generator = np.random.default_rng(5)
    spam = np.arange(900) < 300
    corpora = generator.normal(size=(300, 900)) - 2 * spam
    spread = np.std([Ranking(scores, spam).error() for scores in corpora])
    value, low, high = error_estimate(corpora[0], spam)
    assert low < value < high
    assert high - low == pytest.approx(2 * 1.96 * spread, rel=0.25)


def test_pairing_finds_a_difference_that_separate_intervals_hide():
    generator = np.random.default_rng(6)
    spam = np.arange(600) < 200
    reference = generator.normal(size=600) - 2 * spam + generator.normal(0, 0.05, (3, 600))
    worse = reference + 0.1 * spam
    assert error_estimate(worse[0], spam).low < error_estimate(reference[0], spam).high
    assert paired_difference(worse, reference, spam).low > 0
    assert paired_difference(reference, reference, spam) == (0, 0, 0)
