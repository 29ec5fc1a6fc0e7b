import numpy as np
import pytest

from crmpy.database.memory import MemoryDatabase
from crmpy.lab.corpus import Labelled, shuffled
from crmpy.lab.online import run_guarded, run_online
from crmpy.lab.trials import run_trial, samples_of
from crmpy.settings import Recipe, Settings
from tests.faults import CRASH, FAULTS, faulty


@pytest.fixture
def mail(real_mail):
    """With copies, some of them under the other label."""
    copies = [(message, spam != number % 2) for number, (message, spam) in enumerate(real_mail[:8])]
    return [Labelled(f"m{n}", *item) for n, item in enumerate(real_mail[:150] + copies)]


@pytest.mark.parametrize("classifier", ["fused", "osb"])
def test_a_trial_gives_what_a_database_would(mail, classifier):
    recipe, order = Recipe(classifier), shuffled(len(mail), 1)
    expected = run_online(MemoryDatabase(Settings(recipe)), [mail[place] for place in order])
    for ours, theirs in zip(run_trial(recipe, samples_of(mail), 1).run, expected, strict=True):
        assert np.array_equal(ours[order], theirs)


def test_scoring_a_message_first_does_not_change_how_it_is_learned(real_mail):
    scoring, plain = (MemoryDatabase(Settings(Recipe("osb"))) for _ in range(2))
    for message, spam in real_mail[:1200]:
        scoring.classify(message)
        scoring.train(message, spam)
        plain.train(message, spam)
    assert scoring.images == plain.images


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_eval_goes_on_past_a_bad_message(mail, faulty_classifier, monkeypatch, caplog, fault):
    monkeypatch.setattr("crmpy.guard.child.LIMIT_SECONDS", 1)
    bad = Labelled("bad.eml", faulty(mail[0].message, fault), True)
    run = run_guarded(Settings(), lambda: [*mail[:30], bad, *mail[30:50]])
    expected = run_online(MemoryDatabase(Settings()), mail[:50])
    assert run.verdicts[30] == "unsure"
    assert np.array_equal(np.delete(run.scores, 30), expected.scores)
    assert "bad.eml" in caplog.text


def test_reports_leave_out_a_bad_message(mail, faulty_classifier, caplog):
    bad = Labelled("bad.eml", faulty(mail[0].message, CRASH), True)
    assert len(samples_of([bad, *mail[:5]])) == 5
    assert "bad.eml" in caplog.text
