"""What is learned, what is left out, and what is said of the result."""

import os
import shutil
import time

import numpy as np
import pytest

from crmpy import Filter, Lesson
from crmpy.guard import child
from crmpy.onboarding import estimate, misfiled, trial
from crmpy.onboarding import run as steps
from crmpy.onboarding.spool import MailSpool
from tests.faults import FAULTS, faulty
from tests.letters import letter
from tests.onboarding.accounts import Item, as_maildir, dated, fates, labels, run, tidy, totals
from tests.watch.mailboxes import MaildirReader
from tests.watch.scans import Watch

TAGGED_SPAM, TAGGED_GOOD = "X-CRM114-Status: SPAM  ( -9.00 )\n", "X-CRM114-Status: GOOD ( 9.00 )\n"
MISSED_SPAM = b"From: x@example.net\nSubject: the agenda\n\nnotes of the meeting, and a lottery\n"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "Maildir"


def wrapped(message):
    return (
        b'X-Spam-Flag: YES\nSubject: report\nContent-Type: multipart/mixed; boundary="B"\n\n'
        b"--B\n\nThis was taken for spam.\n--B\n"
        b"Content-Type: message/rfc822; x-spam-type=original\n\n%s\n--B--\n" % message
    )


def test_misfiled_mail_is_listed_and_left_out_on_every_run(db, root):
    items = [
        item._replace(message=wrapped(item.message)) if number % 4 == 0 else item
        for number, item in enumerate(tidy(60))
    ]
    odd = [dated(70, True), dated(71, False), dated(72, True)]
    items += [Item(odd[0], "INBOX"), Item(odd[1], "Junk")]
    as_maildir(root, [*items, Item(odd[2], "Junk"), Item(odd[2], "Archive")])
    for new in 60, 0:
        data = run(db, root)
        assert [it["looks_like"] for it in data["misfiled"]] == ["both", "good", "spam"]
        assert data["learned"] == {"spam": new, "ham": new}
    assert data["misfiled"][2]["folder"] == "INBOX"
    assert data["misfiled"][2]["message_id"].encode() in odd[0]
    assert labels(db, [dated(0, True), *odd]) == [True, None, None, None]


def test_a_bin_of_unknown_name_is_not_taken_for_good_mail(db, root):
    as_maildir(root, tidy(80) + [Item(dated(100 + n, n % 5 > 0), "Sbwriel") for n in range(30)])
    data = run(db, root)
    assert fates(data)[".Sbwriel"] == {"left_out": 30}
    assert (totals(db), data["misfiled"]) == ((80, 80), [])
    assert fates(run(db, root, good=["Sbwriel"]))[".Sbwriel"]["learned"] >= 6


def test_a_label_that_the_user_gave_stands(db, root):
    as_maildir(root, tidy(40))
    with Filter.open(db) as spam_filter:
        spam_filter.submit([Lesson(dated(0, True), False), Lesson(dated(0, False), True)])
    assert run(db, root)["misfiled"] == []
    assert labels(db, [dated(0, True), dated(0, False)]) == [False, True]
    assert totals(db) == (40, 40)


def test_it_never_learns_what_this_database_filed(db, root):
    run(db, as_maildir(root, tidy(20)))
    box, filed = MaildirReader(root), dated(30, True)
    with Filter.open(db) as spam_filter:
        Watch(box, spam_filter)(file_spam=True)
        box.deliver(filed)
        Watch(box, spam_filter)(file_spam=True)
    own = [Item(dated(31, True, TAGGED_SPAM), "Junk"), Item(dated(32, False, TAGGED_GOOD), "INBOX")]
    users = [Item(dated(33, True, TAGGED_GOOD), "Junk"), Item(MISSED_SPAM, "Junk")]
    data = run(db, as_maildir(root, own + users))
    assert fates(data)[".Junk"]["own_filing"] == 2
    messages = [filed, *(item.message for item in own + users)]
    assert labels(db, messages) == [None, None, None, True, True]


def test_an_interrupted_run_has_the_oldest_and_the_next_does_the_rest(db, root, monkeypatch):
    """All of Junk was tagged by an earlier filter, which must not pass for this one."""
    items = [Item(dated(n, True, TAGGED_SPAM), "Junk") for n in range(40)]
    as_maildir(root, items + [Item(dated(n, False), "INBOX") for n in range(40)])
    for path in root.rglob("*:2,S"):
        os.utime(path, (time.time() - 60,) * 2)

    def interrupting(items, description, _):
        for number, item in enumerate(items):
            if (description, number) == ("Learning", 25):
                raise KeyboardInterrupt
            yield item

    monkeypatch.setattr("crmpy.database.batch.BATCH_LESSONS", 10)
    with pytest.raises(KeyboardInterrupt):
        run(db, root, interrupting)
    assert labels(db, [item.message for item in items]) == [True] * 15 + [None] * 25
    run(db, root)
    assert totals(db) == (40, 40)


def test_where_not_all_fits_the_oldest_of_the_larger_class_is_left(db, root, monkeypatch):
    spam = [Item(dated(n, True), "Junk") for n in range(5)]
    ham = [Item(dated(n, False), "INBOX" if n % 2 else "Archive") for n in range(10, 40)]
    room = sum(len(item.message) for item in spam + ham[-12:])
    monkeypatch.setattr(steps, "MailSpool", lambda _: MailSpool(room))
    data = run(db, as_maildir(root, spam + ham))
    assert labels(db, [it.message for it in spam + ham]) == [True] * 5 + [None] * 18 + [False] * 12
    assert sum(folder.get("too_old", 0) for folder in fates(data).values()) == 18


def test_a_users_layer_is_trained_alone(db, root):
    run(db, as_maildir(root, tidy(3)), user="ann")
    assert labels(db, [dated(0, True)], "ann") + labels(db, [dated(0, True)]) == [True, None]


def test_the_estimate_says_when_there_is_too_little(db, root):
    data = run(db, as_maildir(root, tidy(5) + [Item(dated(n, False), "INBOX") for n in range(50)]))
    assert data["estimate"] is None
    assert "too little spam (5 of" in data["too_little"]
    assert "good mail" not in data["too_little"]


def test_the_estimate_sees_neither_held_out_mail_nor_later_answers(db, root, monkeypatch):
    answers = [Item(dated(n, False, f"Cc: {n}@example.net\n"), "Sent") for n in range(0, 99, 7)]
    scored = []

    class Watched(trial.TrialFilter):
        learned = frozenset()

        def learn(self, chosen):
            self.learned |= set(np.flatnonzero(chosen))
            return super().learn(chosen)

        def score(self, indexes, scores):
            assert self.learned.isdisjoint(indexes)
            good = [index for index in indexes if not self._mail.spam[index]]
            assert 0 < self._contacts_until <= self._mail.dates[good].min()
            scored.extend(indexes)
            return super().score(indexes, scores)

    monkeypatch.setattr(estimate, "TrialFilter", Watched)
    found = run(db, as_maildir(root, tidy(100) + answers))["estimate"]
    assert sorted(scored) == list(range(140, 200))
    assert (found["held_out_spam"], found["held_out_good"]) == (30, 30)
    assert found["good_lost"]["likely"] == 0 < found["good_lost"]["high"]
    assert found["spam_caught"]["low"] < found["spam_caught"]["likely"] > 0.8


@pytest.mark.parametrize("rate", [0.002, 0.05, 0.5])
@pytest.mark.parametrize("campaign", [1, 4])
def test_a_range_holds_the_true_rate(rate, campaign):
    chance = np.random.default_rng(1)
    samples = (np.repeat(chance.random(400 // campaign) < rate, campaign) for _ in range(200))
    ranges = [estimate._rate_of(np.array_split(sample, 5)) for sample in samples]
    assert np.mean([it.low <= rate <= it.high for it in ranges]) >= 0.9
    assert np.median([it.high - it.low for it in ranges]) < 0.25


def test_what_a_copy_of_the_database_files_elsewhere_is_not_learned(db, root, tmp_path):
    run(db, as_maildir(root, tidy(25)))
    copy = shutil.copytree(db, tmp_path / "restored")
    box = MaildirReader(root)
    with Filter.open(db) as spam_filter:
        Watch(box, spam_filter)(file_spam=True)
        for number in range(30, 40):
            box.deliver(dated(number, True))
        Watch(box, spam_filter)(file_spam=True)
    filed = len(list(root.glob(".Junk/new/*")))
    assert fates(run(copy, root))[".Junk"] == {"labelled": 25, "own_filing": filed}


def test_a_later_estimate_counts_what_the_filter_has_filed(db, root, tmp_path):
    run(db, as_maildir(root, tidy(45)))
    later = [Item(dated(n, True, TAGGED_SPAM), "Junk") for n in range(45, 90)]
    later += [Item(dated(n, False, TAGGED_GOOD), "INBOX") for n in range(45, 90)]
    again = run(db, as_maildir(root, later))
    assert again["learned"] == {"spam": 0, "ham": 0}
    assert (again["estimate"]["held_out_spam"], again["estimate"]["held_out_good"]) == (27, 27)
    Filter.create(tmp_path / "new", Filter.open(db).settings.recipe).close()
    assert again["estimate"] == run(tmp_path / "new", root)["estimate"]


def test_a_correspondent_is_never_learned_as_spam(db, root):
    lost = letter(9, True, sender="Friend <friend@example.net>")
    sent = dated(30, False, "Cc: friend@example.net\n")
    data = run(db, as_maildir(root, [*tidy(2), Item(lost, "Junk"), Item(sent, "Sent")]))
    assert fates(data)[".Junk"] == {"learned": 2, "known_sender": 1}


def test_mail_that_was_flagged_is_good_though_unread(db, root):
    (unread,) = as_maildir(root, [Item(dated(1, False), "INBOX", seen=False)]).glob("cur/*")
    unread.rename(f"{unread}F")
    assert run(db, root)["learned"] == {"spam": 0, "ham": 1}


def test_misfiled_mail_is_found_outside_the_sample(db, root, monkeypatch):
    monkeypatch.setattr(misfiled, "_LARGEST_SAMPLE", 45)
    strays = [Item(dated(n, True), "INBOX") for n in range(200, 206)]
    assert len(run(db, as_maildir(root, tidy(120) + strays))["misfiled"]) == 6


@pytest.mark.parametrize(("fault", "count"), [("hang", 3), ("crash", 45), ("exception", 45)])
def test_mail_that_breaks_the_classifier_is_named_and_skipped(
    fault, count, db, root, faulty_classifier, monkeypatch
):
    monkeypatch.setattr(child, "LIMIT_SECONDS", 1 if fault == "hang" else 60)
    as_maildir(root, [Item(faulty(dated(200, True), FAULTS[fault]), "Junk")])
    (path,) = root.glob(".Junk/cur/*")
    data = run(db, as_maildir(root, tidy(count)))
    assert [source for source, _ in data["skipped"]] == [str(path)]
    assert (data["learned"], totals(db)) == ({"spam": count, "ham": count}, (count, count))
