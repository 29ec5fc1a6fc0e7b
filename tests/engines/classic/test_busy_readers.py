"""The Bloom filter and the index that a busy reader builds must change no score."""

import tracemalloc

import pytest

from crmpy import Recipe
from crmpy.engines import blank_images, open_model
from crmpy.engines.classic.classifier import TextClassifier
from crmpy.engines.classic.stores.store import blank_image
from crmpy.settings import Settings
from tests.letters import lessons


@pytest.mark.parametrize("scheme", ["h1", "h1h2", "h64"])
@pytest.mark.parametrize("classifier", ["osb", "markovian", "osbf"])
@pytest.mark.parametrize("writable", [False, True])
def test_a_busy_reader_scores_like_a_new_one_whoever_learns(classifier, scheme, writable):
    settings = Settings(Recipe(classifier, scheme, buckets=4001))
    images = blank_images(settings.recipe)
    read_only = {name: memoryview(image).toreadonly() for name, image in images.items()}
    busy = open_model(settings, images if writable else read_only)
    other = open_model(settings, images)
    for turn, learner in enumerate([busy if writable else other, other] * 2):
        for lesson in lessons(3, start=100 * turn):
            learner.learn(lesson.message, lesson.spam ^ turn % 2)
        # These have several times as many features as the table has buckets.
        for lesson in lessons(40, start=100 * turn):
            assert busy.score(lesson.message) == open_model(settings, images).score(lesson.message)


@pytest.mark.parametrize("flags", ["unique microgroom", "microgroom"])
@pytest.mark.parametrize("name", ["osb", "markovian"])
def test_the_index_of_groomed_and_refuted_tables(name, flags, real_mail):
    recipe = Recipe(name, buckets=8009, flags=flags)
    busy = TextClassifier(recipe)
    images = blank_image(recipe), blank_image(recipe)
    texts = [message[:1500] for message, _ in real_mail[:120]]
    for number, text in enumerate(texts[:100]):
        busy.learn(text, busy.open("", images[number % 2]), refute=number % 7 == 6)
    stores = [busy.open("", bytes(image)) for image in images]
    for text in texts:
        assert (
            busy.classify(text, stores).text()
            == TextClassifier(recipe).classify(text, stores).text()
        )
    # Only a reader that no longer walks the tables can miss a change that moves no counter.
    stores = [busy.open("", memoryview(image).toreadonly()) for image in images]
    before = [busy.classify(text, stores).hits for text in texts][-1]
    words = memoryview(images[0]).cast("I")
    for at in {*range(0, len(words), 3)} - {stores[0].documents_at, stores[0].total_at}:
        words[at + 2] += 1
    assert busy.classify(texts[-1], stores).hits == before
    assert TextClassifier(recipe).classify(texts[-1], stores).hits != before


def test_markovian_needs_little_memory_for_a_long_text():
    classifier = TextClassifier(Recipe("markovian"))
    stores = [classifier.open("", blank_image(classifier.recipe)) for _ in range(2)]
    text = b"a b c " * 100_000
    tracemalloc.start()
    try:
        classifier.learn(text, stores[0])
        assert classifier.classify(text, stores).features == 16 * 300_000
        assert tracemalloc.get_traced_memory()[1] < 25 * len(text)
    finally:
        tracemalloc.stop()
