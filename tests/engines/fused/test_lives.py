"""Verdicts in mailboxes as people have them. `scripts/bench lives` measures far more of them."""

from statistics import mean

import pytest
from benchmarks.fitting.regressions import fit
from benchmarks.fitting.samples import samples_of
from benchmarks.mailmaking import lives
from benchmarks.mailmaking.campaigns import copies
from benchmarks.mailmaking.mailboxes import Mailbox

from crmpy.engines import blank_images
from crmpy.engines.fused import MEMORY, STORE
from crmpy.engines.fused.weights import WEIGHTS
from crmpy.settings import Recipe
from crmpy.verdict import SPAM
from tests.engines.fused.test_fused import opened, verdict


@pytest.fixture(scope="module")
def box(real_mail):
    ham, spam = ([raw for raw, label in real_mail if label == it] for it in (False, True))
    return Mailbox("spamassassin", "spamassassin", ham, spam)


def trained(mail, images=None):
    model = opened(Recipe(), images)
    for lesson in mail:
        model.learn(*lesson)
    return model


def caught_and_lost(model, later):
    junked = [(verdict(model, raw) == SPAM, spam) for raw, spam in later[:700]]
    return [mean(it for it, spam in junked if spam == label) for label in (True, False)]


@pytest.mark.parametrize(("spam", "least"), [(15, 0.55), (40, 0.75), (150, 0.85)])
def test_the_first_week(box, spam, least):
    some = [lives.start("", box.shuffled(seed), lives.HAM, spam, seed) for seed in range(3)]
    caught, lost = zip(
        *(caught_and_lost(trained(it.training), it.later) for it in some), strict=True
    )
    assert mean(caught) >= least
    assert mean(lost) <= 0.005


@pytest.mark.parametrize("spam", [True, False])
def test_a_flood_says_little_more_than_a_few_copies(box, spam):
    life, images = lives.start("", box, lives.HAM, 150, 0), blank_images(Recipe())
    model = trained(life.training, images)
    before = caught_and_lost(model, life.later)
    original = next(raw for raw in (box.spam if spam else box.ham)[::-1] if len(raw) > 5000)
    flood = copies(original, 600, 1, 0.2, new_senders=spam)
    for raw in flood[:20]:
        model.learn(raw, spam)
    early = bytes(images[STORE]), bytes(images[MEMORY])
    receipts = [model.learn(raw, spam) for raw in flood[20:-1]]
    assert (images[STORE], images[MEMORY]) == early
    assert caught_and_lost(model, life.later) == pytest.approx(before, abs=0.04)
    assert (verdict(model, flood[-1]) == SPAM) == spam
    model.unlearn(flood[20], spam, receipts[0])
    assert (images[STORE], images[MEMORY]) == early
    assert (model.own_label(flood[21]), model.scorer.memory.label()) == (spam, spam)


def test_ten_ham_of_one_template_junk_little(box):
    for seed in range(4):
        life = lives.start("", box.shuffled(seed), 2, 500, seed)
        notices = copies(box.ham[seed], 8, seed, 0.1, new_senders=False)
        model = trained(life.training + [(raw, False) for raw in notices])
        assert caught_and_lost(model, life.later)[1] <= 0.03


def test_fitting_finds_what_the_weights_say(box):
    spread = {"more ham": box.ham[-300:]}
    some = [
        lives.start(lives.FIRST_WEEK, box, lives.HAM, 15, 0),
        lives.start(lives.SETTLED, box, 400, 300, 0)._replace(strangers=spread),
        lives.start(lives.LOPSIDED, box, 10, 150, 0),
    ]
    fitted = fit(samples_of(some))
    assert {name: list(terms) for name, terms in fitted.items()} == {
        name: list(terms) for name, terms in WEIGHTS.items()
    }
    assert fitted["plain"]["margin"] == pytest.approx(WEIGHTS["plain"]["margin"], rel=0.5)
    assert fitted["scant"]["surplus of spam"] > 0
