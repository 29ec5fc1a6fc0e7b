"""CRM114's classifiers as mail filters."""

import math
import random

import pytest

from crmpy.engines import blank_images, open_model
from crmpy.settings import Recipe, Settings
from crmpy.verdict import GOOD, SPAM, label_for
from tests.crm_oracle import Ours

CLASSIFIERS = ["osb", "markovian", "osbf", "winnow"]
NOTE = b"""From: ann@example.org
To: bob@example.org
Subject: the minutes of the garden club

We met on Tuesday and agreed to plant the roses along the east wall before the frost comes.
Please bring gloves, and tell Carol if you can lend a wheelbarrow.
"""


def new_model(recipe, **changes):
    settings = Settings(recipe)
    vars(settings).update(changes)
    images = blank_images(recipe)
    return open_model(settings, images), images


def trained(recipe, mail, **changes):
    model, _ = new_model(recipe, **changes)
    for message, spam in mail:
        model.learn(message, spam)
    return model


def label(model, message):
    return label_for(model.score(message), model.good_threshold, model.spam_threshold)


def share_right(model, mail):
    """The mean over the two classes, so that calling everything good gets one half."""
    return sum(
        sum((model.score(message) < 0) == spam for message in messages) / len(messages) / 2
        for spam in (True, False)
        for messages in [[message for message, its_class in mail if its_class == spam]]
    )


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("first", [None, True, False], ids=["mixed", "spam first", "ham first"])
def test_it_sorts_mail_whatever_the_order_of_training(classifier, first, real_mail):
    tryout = [next(item for item in real_mail[900:] if item[1] == spam) for spam in (True, False)]
    training = tryout + sorted(real_mail[:600], key=lambda item: item[1] != first)
    assert share_right(trained(Recipe(classifier), training), real_mail[600:900]) > 0.9


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_hash_scheme_changes_little(classifier, real_mail):
    def scores(*scheme):
        model = trained(Recipe(classifier, *scheme), real_mail[:50])
        return [model.score(message) for message, _ in real_mail[50:100]]

    usual = scores("h1h2", "strnhash")
    for scheme in ("h1", "strnhash"), ("h1", "mmh3"), ("h1h2", "mmh3"), ("h64", "mmh3"):
        assert sum(a * b > 0 for a, b in zip(usual, scores(*scheme), strict=True)) >= 48


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_corrected_message_gets_its_verdict(classifier, real_mail):
    model = trained(Recipe(classifier), real_mail[:200])
    for message, spam in [*real_mail[190:200], *real_mail[300:310], (NOTE, False)]:
        receipt = model.learn(message, spam)
        assert label(model, message) == (SPAM if spam else GOOD)
        model.unlearn(message, spam, receipt)
        model.learn(message, not spam)
        assert label(model, message) == (GOOD if spam else SPAM)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_unlearning_takes_back_every_step_and_teaches_nothing(classifier, real_mail):
    model = trained(Recipe(classifier), real_mail[:30])
    for _ in range(9):
        model.classifier.learn(NOTE, model.stores[0])
    offer = b"Send ten crowns today for our famous hair tonic"
    before = model.score(NOTE), model.score(offer)
    receipt = model.learn(NOTE + offer, True)
    assert receipt > 1, "one learn should not have been enough"
    swing = before[0] - model.score(NOTE), before[1] - model.score(offer)
    model.unlearn(NOTE + offer, True, receipt)
    assert model.score(offer) == pytest.approx(before[1], abs=swing[1] / 4)
    assert model.score(NOTE) > before[0] - swing[0] / 2


def test_a_message_too_short_for_a_verdict_is_not_chased():
    model, _ = new_model(Recipe("osb"))
    assert model.learn(b"hi", True).bit_length() <= 4
    assert model.score(b"hi") < 0


def test_it_reads_the_start_of_the_raw_message_without_verdicts(real_mail):
    model, images = new_model(Recipe("osb"), decision_length=1000)
    for message, spam in real_mail[:30]:
        model.learn(message, spam)
    raw = Ours("osb unique")
    raw.images = images
    message = real_mail[40][0]
    expected = raw.classifier.classify(
        message[:1000], [raw.store("nonspam.css"), raw.store("spam.css")]
    )
    envelope, _, rest = message.partition(b"\n")
    assert model.score(envelope + b"\nX-CRM114-Status: GOOD ( 99 )\n" + rest) == expected.pr()


@pytest.mark.parametrize(
    "recipe",
    [
        *(Recipe(name, numeric=numeric) for name in CLASSIFIERS for numeric in (False, True)),
        Recipe("osb", flags="unigram"),
        Recipe("markovian", flags="unique"),
        Recipe("osb", store="sdm", numeric=True),
    ],
    ids=lambda recipe: f"{recipe} {recipe.flags} {recipe.numeric}",
)
def test_the_evidence_adds_up_to_the_score(recipe, real_mail):
    model = trained(recipe, [*real_mail[:20], (NOTE, False)])
    evidence = model.explain(NOTE)
    weights = [abs(item.weight) for item in evidence]
    assert weights == sorted(weights, reverse=True)
    # OSBF starts from the ratio of the classes' sizes.
    good, spam = (store.documents() for store in model.stores)
    prior = math.log10(good / spam) if recipe.classifier == "osbf" else 0
    assert prior + sum(item.weight for item in evidence) == pytest.approx(model.score(NOTE))
    phrases = {(item.source, item.text) for item in evidence if item.weight > 0}
    wanted = "roses" if recipe.has("unigram") else "plant _ roses"
    assert ("body", wanted) in phrases
    assert {item.source for item in evidence} == {"header", "body", *["measure"] * recipe.numeric}


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("buckets", [1024, 4096])
def test_microgroom_keeps_a_tiny_table_going(classifier, buckets, real_mail):
    model = trained(Recipe(classifier, buckets=buckets), real_mail[:60], decision_length=3000)
    assert 0.5 < model.fullness() <= 1


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_any_message_has_a_finite_score(classifier):
    model, _ = new_model(Recipe(classifier))
    messages = [b"", b"\0", b"\xff" * 100, b"a " * 20_000, random.Random(1).randbytes(20_000)]
    for number, message in enumerate(messages):
        assert math.isfinite(model.score(message))
        model.unlearn(message, number % 2 == 0, model.learn(message, number % 2 == 0))
        assert math.isfinite(model.score(message))
        assert all(math.isfinite(item.weight) for item in model.explain(message))
