"""The decision as a pure function, and the limits on a verdict."""

import pytest
from hypothesis import given
from hypothesis import strategies as some

from crmpy.engines.fused import decision
from crmpy.engines.fused.decision import GOOD_THRESHOLD, SPAM_THRESHOLD, Measurements, decide
from crmpy.engines.fused.limits import Limits
from crmpy.engines.fused.weights import WEIGHTS
from crmpy.verdict import GOOD, SPAM, UNSURE, label_for

VARIED = {"ham": 300, "ham_trained": 300, "ham_mailings": 250, "spam": 100, "ham_margin": -1}
likeness = some.floats(0, decision.FULL_LIKENESS)
measurements = some.fixed_dictionaries(
    {
        "margin": some.floats(-8, 8),
        "origin_likeness": likeness,
        "content_likeness": likeness,
        "has_new_structure": some.booleans(),
        "domain_prior": some.floats(-0.5, 2),
        "ham": some.integers(0, 30_000),
        "spam": some.integers(0, 30_000),
        "ham_trained": some.integers(0, 30_000),
        "ham_mailings": some.integers(0, 30_000),
        "ham_margin": some.floats(-8, 2),
    }
)


def pr(**values):
    it = Measurements()
    for name, value in values.items():
        setattr(it, name, value)
    return decide(it)


def verdict(**values):
    return label_for(pr(**values), GOOD_THRESHOLD, SPAM_THRESHOLD)


def test_every_term_has_a_weight_and_every_weight_a_term():
    for name, weights in WEIGHTS.items():
        assert list(getattr(decision, f"{name}_terms")(Measurements())) == list(weights)


@given(measurements, some.sampled_from(["margin", "origin_likeness", "content_likeness"]))
def test_more_margin_or_likeness_to_spam_never_looks_better(values, name):
    assert pr(**values | {name: values[name] + 0.1}) <= pr(**values) + 1e-9


@given(measurements)
def test_a_well_known_domain_never_looks_worse(values):
    assert pr(**values | {"domain_prior": values["domain_prior"] + 0.5}) >= pr(**values) - 1e-9


@pytest.mark.parametrize(
    "doubt",
    [
        {"ham": 10, "ham_mailings": 3},
        {"ham_margin": -3.5, "origin_likeness": 0.1, "content_likeness": 0.05},
    ],
)
def test_ham_that_covers_little_makes_spam_unsure_and_no_better(doubt):
    assert verdict(**VARIED, margin=1.2) == SPAM
    assert verdict(**VARIED | doubt, margin=1.2) == UNSURE
    assert pr(**VARIED | doubt, margin=1.2) < -1


@given(some.floats(-50, 50), some.floats(0, 5), some.floats(-10, 10), some.floats(0.1, 20))
def test_a_limit_keeps_its_promise_and_the_order(score, more, spam_threshold, band):
    thresholds = spam_threshold + band, spam_threshold
    limits = Limits(*thresholds)
    for limit, barred in (limits.not_good, GOOD), (limits.not_spam, SPAM):
        before, after = (label_for(it, *thresholds) for it in (score, limit(score)))
        assert after == (UNSURE if before == barred else before)
        assert limit(score + more) >= limit(score) - 1e-9
