"""Learning without being told."""

import time

import pytest

from crmpy import Filter
from crmpy.mail.identity.correspondents import sent_digests
from crmpy.verdict import Verdict
from crmpy.watch import guesses, health
from tests.letters import configure, lessons
from tests.watch.conftest import only_maildir
from tests.watch.mailboxes import ANSWERED, DAY, FLAGGED, HAMMY, SEEN, SPAMMY, mail, subject_of
from tests.watch.scans import Watch

pytestmark = pytest.mark.usefixtures("clock")


def test_what_stays_in_junk_or_is_kept_is_learned_once(box, watch):
    box.deliver(mail("before"), "Junk")
    watch()
    for subject in ("kept", "unread", "answered", "flagged", "archived", "read-and-binned"):
        box.deliver(mail(subject))
    box.deliver(mail("junk", sender="stranger@example.net"), "Junk")
    box.deliver(mail("tagged", header="X-CRM114-Status: SPAM\n"), "Junk")
    assert watch() == []
    for subject in ("kept", "archived", "read-and-binned"):
        box.mark(subject, "INBOX", SEEN)
    box.mark("answered", "INBOX", SEEN, ANSWERED)
    box.mark("flagged", "INBOX", FLAGGED)
    assert watch() == [("answered", "ham?"), ("flagged", "ham?")]
    time.sleep(2 * DAY)
    box.move("archived", "INBOX", "Archive")
    box.move("read-and-binned", "INBOX", "Trash")
    assert watch() == []
    time.sleep(DAY)
    assert watch(learn_after=None) == []
    assert watch() == [("archived", "ham?"), ("junk", "spam?"), ("kept", "ham?")]
    assert watch() == []


def test_keeping_counts_from_the_reading(box, watch):
    watch()
    box.deliver(mail("after-a-holiday"))
    watch()
    time.sleep(10 * DAY)
    box.mark("after-a-holiday", "INBOX", SEEN)
    assert watch() == []
    time.sleep(3 * DAY)
    assert watch() == [("after-a-holiday", "ham?")]


@only_maildir
def test_a_move_overrules_a_guess_and_a_guess_never_overrules_the_user(box, watch):
    watch()
    for subject in ("rescued-later", "trained"):
        box.deliver(mail(subject, sender=f"stranger@{subject}.example"), "Junk")
    box.deliver(mail("junked-later"))
    box.mark("junked-later", "INBOX", SEEN)
    watch()
    watch.filter.train(mail("trained", sender="stranger@trained.example"), spam=False)
    time.sleep(3 * DAY)
    assert watch() == [("junked-later", "ham?"), ("rescued-later", "spam?")]
    box.move("rescued-later", "Junk", "INBOX")
    box.move("junked-later", "INBOX", "Junk")
    assert watch() == [("junked-later", "spam"), ("rescued-later", "ham")]
    time.sleep(3 * DAY)
    assert watch() == []
    assert watch.totals()[:2] == (1, 2)


@only_maildir
def test_emptying_junk_teaches_nothing(box, watch):
    watch()
    for number in range(8):
        box.deliver(mail(f"m{number}"), "Junk")
    watch()
    for number in range(8):
        box.mark(f"m{number}", "Junk", SEEN)
        box.move(f"m{number}", "Junk", "Archive" if number else "Trash")
    for _ in range(3):
        assert watch() == []
        time.sleep(3 * DAY)


@only_maildir
def test_a_folder_that_may_be_the_bin_keeps_nothing(box, watch):
    box.rename("Trash", "Rubbish heap")
    watch()
    box.deliver(mail("binned"))
    box.mark("binned", "INBOX", SEEN)
    watch()
    box.move("binned", "INBOX", "Rubbish heap")
    time.sleep(3 * DAY)
    assert watch() == []


@only_maildir
def test_no_guess_goes_against_the_filter_and_lost_mail_is_named(box, watch, tmp_path):
    watch.educate()
    watch.filter.remember_contacts(sent_digests(b"To: friend@example.net\n\n"))
    configure(tmp_path / "db", 'allow = ["good@example.net"]')
    watch.filter.close()
    watch(file_spam=True)
    box.deliver(mail("we-file-it", SPAMMY))
    box.deliver(mail("we-would-have", SPAMMY), "Junk")
    box.deliver(mail("read-spam", SPAMMY), "Archive")
    box.mark("read-spam", "Archive", SEEN)
    box.deliver(mail("plainly-good", HAMMY, sender="good@example.net"), "Junk")
    box.deliver(mail("=?utf-8?q?caf=C3=A9?=", HAMMY, sender="friend@example.net"), "Junk")
    watch(file_spam=True)
    lost = {'good@example.net, "plainly-good"', 'friend@example.net, "café"'}
    assert {f"perhaps good mail, in .Junk: {it}" for it in lost} <= set(watch.said)
    time.sleep(4 * DAY)
    assert (watch(file_spam=True), watch.said) == ([], [])
    assert len(box.contents("Junk")) == 4
    assert set(health.report(watch.directory)[0]["lost"]) == lost
    box.move("plainly-good", "Junk", "INBOX")
    watch()
    assert health.report(watch.directory)[0]["lost"] == ['friend@example.net, "café"']


@only_maildir
def test_a_days_guesses_are_bounded(box, watch, monkeypatch):
    monkeypatch.setattr(guesses, "MOST_IN_A_DAY", 3)
    watch()
    for number in range(5):
        box.deliver(mail(f"m{number}"), "Junk")
    watch()
    time.sleep(3 * DAY)
    assert [len(watch()), len(watch())] == [3, 0]
    time.sleep(DAY)
    assert len(watch()) == 2


def test_it_never_learns_what_another_computer_filed(box, watch, tmp_path):
    with Filter.open(tmp_path / "restored") as restored:
        new = Watch(box, restored)
        for computer in watch, new:
            computer.educate()
            computer()
        box.deliver(mail("seen-in-the-inbox", SPAMMY))
        box.deliver(mail("read-and-junked", SPAMMY))
        new()
        box.mark("read-and-junked", "INBOX", SEEN)
        box.deliver(mail("first-seen-in-junk", SPAMMY))
        watch(file_spam=True)
        box.move("read-and-junked", "INBOX", "Junk")
        assert len(box.contents("Junk")) == 3
        assert new() == [("read-and-junked", "spam")]
        time.sleep(4 * DAY)
        assert new() == []


@only_maildir
def test_it_says_what_a_young_filter_needs(box, watch):
    watch(file_spam=True)
    assert "needs 10 more spam and 10 more ham" in watch.said[-1]
    watch(file_spam=True)
    assert watch.said == []
    watch(file_spam=True, once=False)
    assert "cannot file mail yet" in watch.said[0]
    watch.educate()
    watch(file_spam=True, once=False)
    assert watch.said == []


@only_maildir
def test_a_filter_that_rests_on_guesses_files_only_clear_spam(box, watch, monkeypatch):
    def classify(message):
        pr = {"close": 1.8, "clear": 2.1}.get(subject_of(message), 0) * watch.spam_threshold
        return Verdict("spam" if pr else "unsure", pr)

    def filed():
        for subject in "close", "clear":
            box.deliver(mail(subject, delivery=time.time()))
        watch(file_spam=True)
        return [subject for subject, _ in box.flags("Junk") if subject[0] == "c"]

    watch.filter.submit(lessons(10))
    monkeypatch.setattr(watch, "classify", classify)
    watch()
    assert filed() == ["clear", "close"]
    for number in range(11):
        box.deliver(mail(f"m{number}", sender=f"m@{number}.example"), "Junk")
    watch()
    time.sleep(3 * DAY)
    assert len(watch()) == 11
    assert filed() == ["clear", "clear", "close"]
