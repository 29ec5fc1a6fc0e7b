"""How well the default classifier does on public mail. `scripts/bench accuracy` runs the peers."""

import statistics

import pytest

from crmpy.database.memory import MemoryDatabase
from crmpy.lab.corpus import read_corpus
from crmpy.lab.metrics import ranking_error
from crmpy.lab.online import run_online
from crmpy.settings import Recipe, Settings
from crmpy.verdict import GOOD, SPAM, UNSURE

# The lowest (1-ROCA)% of bogofilter and CRM114's OSB and OSBF, as in docs/studies/accuracy.md.
BEST_PEER = {
    ("spamassassin", 1): 0.0866,
    ("spamassassin", 2): 0.1241,
    ("spamassassin", 3): 0.0991,
    ("spamassassin", None): 0.0908,
    ("enron1", None): 0.4048,
    ("enron2", None): 0.2272,
    ("enron3", None): 0.1587,
}


def test_a_quarter_of_the_best_peers_errors(corpus):
    gains = []
    for (name, seed), peer in BEST_PEER.items():
        mail = read_corpus(corpus(name), print).in_order(seed)
        run = run_online(MemoryDatabase(Settings()), mail)
        gains.append(peer / ranking_error(run.scores, run.spam))
        if (name, seed) == ("spamassassin", 1):
            outcomes = list(zip(run.spam, run.verdicts, strict=True))
            assert outcomes.count((False, SPAM)) <= 2
            assert outcomes.count((True, GOOD)) <= 8
            assert (run.verdicts == UNSURE).mean() < 0.04
    assert min(gains) >= 2
    assert statistics.geometric_mean(gains) >= 4


def outcome(lessons, unseen, recipe=None):
    """(1-ROCA)%, how many fall on the wrong side of 0, and how many lack their right verdict."""
    database = MemoryDatabase(Settings(recipe))
    model = database.model
    for message, spam in lessons:
        model.learn(message, spam)
    scores = [model.score(message) for message, _ in unseen]
    labels = [spam for _, spam in unseen]
    pairs = list(zip(scores, labels, strict=True))
    missed = sum(
        pr > model.spam_threshold if spam else pr < model.good_threshold for pr, spam in pairs
    )
    return ranking_error(scores, labels), sum((pr < 0) != spam for pr, spam in pairs), missed


def test_one_class_after_the_other_is_as_good_as_both_mixed(real_mail):
    lessons, unseen = real_mail[:3000], real_mail[3000:]
    mixed = outcome(lessons, unseen)
    for spam_first in True, False:
        in_runs = outcome(sorted(lessons, key=lambda pair: pair[1], reverse=spam_first), unseen)
        assert in_runs[0] <= 1.4 * mixed[0]
        # These are counts of about 10 and 50, which vary by 5 between two shuffles.
        assert all(
            ours <= 1.25 * best + 5 for ours, best in zip(in_runs[1:], mixed[1:], strict=True)
        )


def first(real_mail, spam, ham):
    left = {True: spam, False: ham}
    for message, label in real_mail[:3000]:
        left[label] -= 1
        if left[label] >= 0:
            yield message, label


@pytest.mark.parametrize(("spam", "ham", "most"), [(100, 2000, 0.2), (800, 40, 0.6), (25, 25, 1.5)])
def test_lopsided_or_scant_training_still_works(real_mail, spam, ham, most):
    unseen = real_mail[3000:4500]
    error, wrong, _ = outcome(first(real_mail, spam, ham), unseen)
    assert error < most
    assert wrong < 0.07 * len(unseen)


def test_an_overfull_store_degrades_gently(real_mail):
    lessons, unseen = real_mail[:3000], real_mail[3000:4500]
    assert outcome(lessons, unseen, Recipe(buckets=1 << 16))[0] < 0.1
