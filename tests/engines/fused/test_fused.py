"""The fused model on images in memory."""

import base64
import random

import pytest

from crmpy.engines import blank_images, open_model
from crmpy.engines.fused import MEMORY, STORE
from crmpy.errors import DatabaseError
from crmpy.settings import Recipe, Settings
from crmpy.verdict import GOOD, SPAM, label_for
from tests.letters import letter

SMALL = Recipe(buckets=1 << 16)


def opened(recipe=SMALL, images=None, shared=None, **thresholds):
    settings = Settings(recipe)
    vars(settings).update(thresholds)
    return open_model(settings, blank_images(recipe) if images is None else images, shared)


def teach(model, count=30):
    for number in range(count):
        for spam in True, False:
            model.learn(letter(number, spam), spam)
    return model


def verdict(model, message):
    return label_for(model.score(message), model.good_threshold, model.spam_threshold)


def note(text):
    return b"From: someone@example.org\nSubject: note\n\n" + text.encode()


def test_an_empty_model_has_no_opinion():
    model = opened()
    assert repr(model.score(letter(1, True))) == "0.0"
    assert model.explain(letter(1, True)) == []
    assert model.fullness() == 0


@pytest.mark.parametrize(
    "choices",
    [
        {},
        {"hash": "h1"},
        {"hash": "h1h2", "token_hash": "strnhash"},
        {"numeric": False},
        {"store": "sdm"},
    ],
    ids=str,
)
def test_every_recipe_learns(choices):
    model = teach(opened(SMALL.replace(**choices)))
    assert all(
        model.score(letter(n, True)) < 0 < model.score(letter(n, False)) for n in range(99, 120)
    )


def test_each_hash_gives_keys_of_its_own():
    def keys(**choices):
        views = opened(SMALL.replace(**choices)).extractor
        views.extract(letter(1, True), False)
        return tuple(views.keys.keys[: views.keys.count])

    schemes = [("h1", "mmh3"), ("h1h2", "mmh3"), ("h64", "mmh3"), ("h1h2", "strnhash")]
    assert len({keys(hash=name, token_hash=token) for name, token in schemes}) == len(schemes)


def test_all_state_is_in_the_images_and_learning_repeats_exactly():
    at_once, reopened = blank_images(SMALL), blank_images(SMALL)
    teach(opened(images=at_once), 60)
    for number in range(60):
        for spam in True, False:
            opened(images=reopened).learn(letter(number, spam), spam)
    assert at_once == reopened


def test_scoring_needs_no_write_access():
    images = blank_images(SMALL)
    model = teach(opened(images=images))
    reader = opened(images={name: bytes(image) for name, image in images.items()})
    assert reader.score(letter(99, True)) == model.score(letter(99, True))


@pytest.mark.parametrize("thresholds", [{}, {"good_threshold": 10, "spam_threshold": -10}])
def test_a_correction_gets_its_verdict(thresholds):
    model = teach(opened(**thresholds))
    for number in range(100, 110):
        spam = number % 2 == 0
        model.learn(letter(number, not spam), spam)
        assert verdict(model, letter(number, not spam)) == (SPAM if spam else GOOD)


def test_a_correction_outlasts_later_training(real_mail):
    model = opened(Recipe())
    for message, spam in real_mail[:400]:
        model.learn(message, spam)
    odd_ones = [(message, not spam) for message, spam in real_mail[400:410]]
    for message, spam in odd_ones + real_mail[410:900]:
        model.learn(message, spam)
    assert [verdict(model, m) for m, _ in odd_ones] == [SPAM if s else GOOD for _, s in odd_ones]


def test_spam_that_is_only_an_attachment_is_learned():
    def attachment(name, size):
        header = b"Content-Type: application/pdf; name=%b\nContent-Transfer-Encoding: base64\n\n"
        return header % name + base64.encodebytes(random.Random(size).randbytes(size))

    model = teach(opened())
    model.learn(attachment(b"invoice-1.pdf", 180_000), True)
    assert verdict(model, attachment(b"invoice-2.pdf", 3_000_000)) == SPAM


def test_a_threshold_that_means_never_is_not_chased():
    model = teach(opened(spam_threshold=-900))
    assert -20 < model.score(letter(99, True)) < 0 < model.score(letter(99, False))


def test_unlearning_undoes_the_score_and_leaves_nothing_to_rehearse():
    images = blank_images(SMALL)
    model = teach(opened(images=images))
    message = letter(99, False) + b"zyzzyva quokka"
    before = model.score(message)
    receipt = model.learn(message, True)
    assert model.score(message) < 0 < before
    model.unlearn(message, True, receipt)
    assert model.score(message) == pytest.approx(before, rel=0.25)
    assert not {"zyzzyva", "quokka"} & {piece.text for piece in model.explain(message)}


def test_unlearning_everything_empties_the_images():
    images = blank_images(SMALL)
    model = opened(images=images)
    lessons = [(letter(number, spam), spam) for number in range(20) for spam in (True, False)]
    receipts = [model.learn(*lesson) for lesson in lessons]
    for lesson, receipt in zip(lessons, receipts, strict=True):
        model.unlearn(*lesson, receipt)
    assert images[STORE] == blank_images(SMALL)[STORE]
    assert not any(images[MEMORY][128:])


def test_the_evidence_adds_up_to_the_score():
    model = teach(opened())
    message = note("claim your prize at the meeting")
    evidence = model.explain(message)
    weights = {(piece.source, piece.text): piece.weight for piece in evidence}
    assert sum(weights.values()) == pytest.approx(model.score(message), abs=0.005)
    assert weights["text", "prize"] < 0 < weights["text", "meeting"]
    assert [abs(piece.weight) for piece in evidence] == sorted(map(abs, weights.values()))[::-1]


def test_a_layer_starts_as_the_shared_model_and_changes_only_itself():
    shared = blank_images(SMALL)
    site = teach(opened(images=shared))
    frozen = {name: bytes(image) for name, image in shared.items()}
    user = opened(SMALL.replace(buckets=1 << 14), shared=frozen)
    assert user.score(letter(99, False)) == site.score(letter(99, False))
    for issue in range(4):
        user.learn(letter(100 + issue, False, "news@club.example") + b"club bulletin", True)
    next_issue = letter(110, False, "news@club.example") + b"club bulletin"
    assert user.score(next_issue) < 0 < site.score(next_issue)
    assert all(user.score(letter(number, False)) > 0 for number in range(120, 140))


@pytest.mark.parametrize("buckets", [16, 1000])
def test_a_tiny_store_fills_and_goes_on(buckets):
    model = teach(opened(Recipe(buckets=buckets)), 100)
    assert model.fullness() > 0.9
    assert (
        sum(model.score(letter(n, False)) - model.score(letter(n, True)) for n in range(200, 250))
        > 0
    )


def test_counts_never_overflow():
    images = blank_images(SMALL.replace(numeric=False))
    model = opened(SMALL.replace(numeric=False), images)
    model.learn(b"lunch", False)
    for number in range(70_000):
        # Only the subject is shared, so that these are not copies of one mailing.
        model.learn(b"Subject: prize\n\n%d %x %o" % (number, number + 2**20, number + 2**24), True)
    assert 15_000 <= memoryview(images[STORE]).cast("I")[15] <= 30_000
    assert model.score(b"Subject: prize\n\n") < 0 < model.score(b"lunch")


@pytest.mark.parametrize("name", [STORE, MEMORY])
def test_a_foreign_or_cut_image_is_refused_by_name(name):
    good = blank_images(SMALL)
    others = [
        bytearray(),
        bytearray(4096),
        good[name][:-64],
        blank_images(SMALL.replace(hash="h1"))[name],
    ]
    for image in others:
        with pytest.raises(DatabaseError, match=f"^{name}"):
            opened(images=good | {name: image})


@pytest.mark.parametrize("seed", range(4))
def test_any_content_is_survived(seed):
    images = blank_images(SMALL)
    for image in images.values():
        noise = random.Random(seed).randbytes(len(image)) if seed else b"\xff" * len(image)
        image[56:] = noise[56:]
    for model in opened(images=images), opened(images=images, shared=images):
        assert abs(model.score(letter(1, True))) < 1e6
        for spam in True, False:
            receipt = model.learn(letter(1, spam), spam)
            assert 0 <= receipt < 2**63
            model.unlearn(letter(1, spam), spam, receipt)
