"""What each way of handling mail teaches, in a Maildir and on Dovecot alike."""

import random
import time

import pytest

from crmpy.errors import DatabaseError, SettingsError
from crmpy.watch.moves import PAIRING_SECONDS
from crmpy.watch.settling import MOST_RESCUED_AT_ONCE
from tests.watch.mailboxes import ANSWERED, FLAGGED, HAMMY, SPAMMY, mail


@pytest.mark.parametrize("how", ["move", "move_by_copying"])
def test_every_move_between_two_folders(box, watch, how):
    folders = ("INBOX", "Archive", "Junk", "Unsure", "Trash", "Sent", "Drafts")
    routes = [(source, target) for source in folders for target in folders if source != target]
    for source, target in routes:
        box.deliver(mail(f"{source}-{target}"), source)
    assert watch() == []
    lessons = []
    # In two goes, or Junk would seem to be being emptied.
    for half in routes[::2], routes[1::2]:
        for source, target in half:
            getattr(box, how)(f"{source}-{target}", source, target)
        lessons += watch()
    assert sorted(lessons) == [
        ("Archive-Junk", "spam"),
        ("INBOX-Junk", "spam"),
        ("Junk-Archive", "ham"),
        ("Junk-INBOX", "ham"),
        ("Trash-Junk", "spam"),
        ("Unsure-Archive", "ham"),
        ("Unsure-INBOX", "ham"),
        ("Unsure-Junk", "spam"),
    ]
    for folder in folders:
        box.expunge(folder)
    assert watch() == []


def test_delivering_reading_and_deleting_teach_nothing_and_watching_changes_nothing(box, watch):
    watch()
    folders = ("INBOX", "Junk", "Unsure")
    for folder in folders:
        box.deliver(mail(folder), folder)
        box.deliver(mail("unread" + folder), folder)
    before = [box.contents(folder) for folder in folders]
    assert watch() == []
    assert [box.contents(folder) for folder in folders] == before
    for deleted in (False, True):
        for folder in folders:
            box.flag(folder, folder, deleted)
        assert watch() == []


def test_a_move_seen_half_way_trains_once_it_is_complete(box, watch):
    box.deliver(mail("copied"))
    box.deliver(mail("uploaded"), "Junk")
    watch()
    box.copy("copied", "INBOX", "Junk")
    box.flag("uploaded", "Junk", deleted=True)
    assert watch() == []
    box.flag("copied", "Junk")
    assert watch() == []
    box.flag("copied", "INBOX", deleted=True)
    box.deliver(mail("uploaded"))
    assert watch() == [("copied", "spam"), ("uploaded", "ham")]
    assert watch() == []


def test_halves_that_are_hours_apart_are_no_move(box, watch, monkeypatch):
    box.deliver(mail("copied"))
    box.deliver(mail("deleted"))
    watch()
    box.copy("copied", "INBOX", "Junk")
    box.flag("deleted", "INBOX", deleted=True)
    watch()
    later = time.time() + 2 * PAIRING_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    watch()
    box.flag("copied", "INBOX", deleted=True)
    box.deliver(mail("deleted"), "Junk")
    assert watch() == []


def test_undoing_a_move_relabels(box, watch):
    box.deliver(mail("a"))
    watch()
    box.move_by_copying("a", "INBOX", "Junk")
    assert watch() == [("a", "spam")]
    box.flag("a", "INBOX")
    box.flag("a", "Junk", deleted=True)
    assert watch() == [("a", "ham")]
    assert not watch.filter.train(mail("a"), spam=False)


def test_trash_is_only_a_detour(box, watch):
    routes = [(a, b) for a in ("INBOX", "Junk", "Unsure") for b in ("INBOX", "Junk")]
    for source, target in routes:
        box.deliver(mail(f"{source}-{target}"), source)
    watch()
    for source, target in routes:
        box.move(f"{source}-{target}", source, "Trash")
    assert watch() == []
    for source, target in routes:
        box.move(f"{source}-{target}", "Trash", target)
    assert watch() == [
        ("INBOX-Junk", "spam"),
        ("Junk-INBOX", "ham"),
        ("Unsure-INBOX", "ham"),
        ("Unsure-Junk", "spam"),
    ]


def test_duplicates(box, watch):
    for subject in ("kept-twice", "sent-again"):
        box.deliver(mail(subject))
    box.deliver(mail("kept-twice"), "Archive")
    watch()
    for subject in ("both-1", "both-2"):
        box.deliver(mail(subject))
        box.deliver(mail(subject), "Junk")
    assert watch() == []
    box.move("kept-twice", "INBOX", "Junk")
    box.flag("both-1", "INBOX", deleted=True)
    box.flag("both-2", "Junk", deleted=True)
    box.flag("sent-again", "INBOX", deleted=True)
    box.deliver(mail("sent-again", delivery=2), "Junk")
    assert watch() == [("kept-twice", "spam")]


def test_a_borrowed_message_id_is_not_the_same_message(box, watch):
    box.deliver(mail("a", HAMMY), "Junk")
    watch()
    box.flag("a", "Junk", deleted=True)
    box.deliver(mail("a", SPAMMY))
    assert watch() == []


def test_the_filters_own_verdicts_never_train(box, watch):
    watch.educate()
    watch()
    spam, good = "X-CRM114-Status: SPAM  ( -20.00  )\n", "X-CRM114-Status: GOOD (  20.00  )\n"
    box.deliver(mail("filed", SPAMMY, spam), "Junk")
    box.deliver(mail("unsure", SPAMMY, "X-CRM114-Status: UNSURE ( 1.00 )\n"), "Junk")
    box.deliver(mail("by-a-rule", SPAMMY, spam))
    box.deliver(mail("forged", HAMMY, spam))
    box.deliver(mail("moved-unseen", "lunch notes", good, sender="bob@example.net"), "Junk")
    assert watch() == [("moved-unseen", "spam")]
    box.move("by-a-rule", "INBOX", "Junk")
    box.move("forged", "INBOX", "Junk")
    assert watch() == [("forged", "spam")]


def test_renumbered_folders_lose_no_move_and_invent_none(box, watch):
    for subject, folder in [("a", "INBOX"), ("b", "INBOX"), ("c", "Junk"), ("d", "Junk")]:
        box.deliver(mail(subject), folder)
    watch()
    box.move("a", "INBOX", "Junk")
    box.move("c", "Junk", "INBOX")
    box.renumber("INBOX")
    box.renumber("Junk")
    assert watch() == [("a", "spam"), ("c", "ham")]
    box.move("b", "INBOX", "Junk")
    assert watch() == [("b", "spam")]


def test_renaming_or_reassigning_a_folder_moves_nothing(box, watch):
    box.deliver(mail("a"), "Junk")
    box.deliver(mail("b"), "Archive")
    watch()
    box.rename("Junk", "Evidence")
    box.create("Junk")
    assert watch() == []
    assert watch(junk=["archive"]) == []
    assert watch() == []


def test_localised_folders(box, watch):
    for folder in ("Courrier indésirable", "Корзина", "Entwürfe"):
        box.create(folder)
        box.deliver(mail(f"{len(folder)}"), "Unsure")
    watch()
    for folder in ("Courrier indésirable", "Корзина", "Entwürfe"):
        box.move(f"{len(folder)}", "Unsure", folder)
    assert watch() == [("20", "spam")]


def test_a_move_is_not_done_until_it_is_trained(box, watch, monkeypatch):
    def fail(*_, **__):
        raise DatabaseError("the disk is full")

    box.deliver(mail("a"))
    watch()
    box.move("a", "INBOX", "Junk")
    with monkeypatch.context() as patch:
        patch.setattr(watch, "submit", fail)
        with pytest.raises(DatabaseError):
            watch()
    box.flag("a", "Junk")
    assert watch() == [("a", "spam")]


def test_filing(box, watch):
    watch.educate()
    box.deliver(mail("old", SPAMMY))
    watch(file_spam=True)
    for subject, body in [("new", SPAMMY), ("read", SPAMMY), ("good", HAMMY)]:
        box.deliver(mail(subject, body))
    box.deliver(mail("sorted", SPAMMY), "Archive")
    box.flag("read", "INBOX")
    assert watch(file_spam=True) == []
    assert box.contents("INBOX").keys() == {"old", "read", "good"}
    assert box.contents("Junk").keys() == {"new"}
    box.move("new", "Junk", "INBOX")
    assert watch(file_spam=True) == [("new", "ham")]
    assert watch(file_spam=True) == []
    assert box.contents("Junk") == {}


def test_unread_mail_that_was_flagged_or_answered_before_the_scan_is_not_filed(box, watch):
    watch.educate()
    watch(file_spam=True)
    for subject, flags in ("flagged", [FLAGGED]), ("answered", [ANSWERED]), ("untouched", []):
        box.deliver(mail(subject, SPAMMY))
        box.mark(subject, "INBOX", *flags)
    watch(file_spam=True)
    assert box.contents("Junk").keys() == {"untouched"}


def test_filing_waits_until_both_classes_are_known(box, watch):
    watch(file_spam=True)
    box.deliver(mail("a", SPAMMY))
    assert watch(file_spam=True) == []
    box.move("a", "INBOX", "Junk")
    assert watch(file_spam=True) == [("a", "spam")]
    box.deliver(mail("b", HAMMY))
    watch(file_spam=True)
    assert box.contents("INBOX").keys() == {"b"}


def test_a_misspelt_folder_is_refused(box, watch):
    with pytest.raises(SettingsError, match=r"no trash folder 'Rubish'; the folders are .*Junk"):
        watch(trash=["Rubish"])


@pytest.mark.parametrize("box", ["maildir"], indirect=True)
def test_random_handling_teaches_each_messages_last_crossing(box, watch):
    chance = random.Random(1)
    folders = ("INBOX", "Archive", "Junk", "Unsure", "Trash")
    where = {f"m{number}": chance.choice(folders[:4]) for number in range(12)}
    last_outside_trash = dict(where)
    for subject, folder in where.items():
        box.deliver(mail(subject), folder)
    watch()
    for _ in range(25):
        for subject in chance.choices(list(where), k=MOST_RESCUED_AT_ONCE):
            if (target := chance.choice(folders)) == where[subject]:
                box.flag(subject, target)
            else:
                chance.choice([box.move, box.move_by_copying])(subject, where[subject], target)
                box.expunge(where[subject])
            where[subject] = target
        expected = []
        for subject, folder in where.items():
            before = last_outside_trash[subject]
            if folder == "Junk" != before:
                expected.append((subject, "spam"))
            elif folder in ("INBOX", "Archive") and before in ("Junk", "Unsure"):
                expected.append((subject, "ham"))
            last_outside_trash[subject] = before if folder == "Trash" else folder
        assert watch() == sorted(expected)
