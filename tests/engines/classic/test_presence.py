"""The Bloom filter that a busy reader builds must change no score."""

import pytest

from crmpy import Recipe
from crmpy.engines import blank_images, open_model
from crmpy.settings import Settings
from tests.letters import lessons


@pytest.mark.parametrize("scheme", ["h1", "h1h2", "h64"])
@pytest.mark.parametrize("classifier", ["osb", "osbf"])
def test_a_busy_reader_scores_like_a_new_one_whoever_learns(classifier, scheme):
    settings = Settings(Recipe(classifier, scheme, buckets=4001))
    images = blank_images(settings.recipe)
    busy, other = open_model(settings, images), open_model(settings, images)
    for turn, learner in enumerate([busy, other, busy, other]):
        for lesson in lessons(3, start=100 * turn):
            learner.learn(lesson.message, lesson.spam ^ turn % 2)
        # These have several times as many features as the table has buckets.
        for lesson in lessons(40, start=100 * turn):
            assert busy.score(lesson.message) == open_model(settings, images).score(lesson.message)
