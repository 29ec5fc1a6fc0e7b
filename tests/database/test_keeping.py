"""What the ledger keeps and erases, and the commands that look after it."""

import fcntl
import os
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from crmpy import CrmpyError, Filter, Lesson, digest_mark
from crmpy.database import files
from crmpy.database.ledger import messages
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.maintenance import backup
from crmpy.database.maintenance.check import check
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.history import record, recording
from tests.database.disks import FORK
from tests.letters import SMALL, configure, lessons, letter, scores, trained
from tests.support import crmpy

SECRET = b"From: a@example.org\nSubject: zanzibar\n\nthe quokka is in the cupboard\n"


@pytest.fixture
def site(tmp_path):
    with Filter.open(trained(tmp_path / "db")) as opened:
        yield opened


def holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text in path.read_bytes()]


def bulky(start, count, spam=True):
    return [Lesson(letter(n, spam) + b"x " * 25_000, spam) for n in range(start, start + count)]


def test_forget_says_who_else_holds_a_message_and_can_erase_it_everywhere(site, tmp_path):
    for chosen in site, site.for_user("ann"), site.for_user("bob"):
        chosen.train(SECRET, spam=False)
    site.for_user("cy").train(letter(70, True), spam=True)
    said = crmpy("forget", "--db", site.directory, stdin=SECRET).stdout
    assert b"1 forgotten" in said
    assert b"Still held by: ann, bob.\ncrmpy forget --everywhere" in said
    assert len(holding(tmp_path, b"quokka")) == 2
    said = crmpy("forget", "--everywhere", "--db", site.directory, stdin=SECRET).stdout
    assert b"1 forgotten" in said
    assert holding(tmp_path, b"quokka") == []
    assert not site.forget(SECRET, everywhere=True)


def test_the_history_hears_of_corrections_and_is_erased(site, tmp_path):
    configure(tmp_path / "db", "history_days = 1")
    time.sleep(recording.RECHECK_SECONDS)
    ann = site.for_user("ann")

    def logged():
        return site.status()["history"]["messages"]

    for message in SECRET, letter(70, False):
        record(site.directory, "pipe", message, ann.classify(message), "delivered", user="ann")
    ann.train(letter(70, False), spam=True)
    assert site.status()["history"]["corrections"] == 1
    assert not ann.forget(SECRET)
    ann.submit([Lesson(letter(70, False), None)], erase_history=False)
    assert (logged(), holding(tmp_path, b"zanzibar")) == (1, [])
    assert site.remove_user("ann")
    assert logged() == 0
    assert not site.remove_user("ann")


def test_a_removed_user_is_gone_at_once(site, tmp_path):
    ann = site.for_user("ann")
    ann.train(letter(700, True), spam=False)
    assert ann.classify(letter(700, True)).label == "good"
    assert site.remove_user("Ann")
    assert ann.classify(letter(700, True)) == site.classify(letter(700, True))
    assert os.listdir(tmp_path / "db/users") == []
    assert ann.train(letter(700, True), spam=False)


def test_labels_and_texts_can_be_looked_up_and_kept(site):
    ham, spam = lessons(1)
    new = Lesson(SECRET, True)
    assert site.labels_of(it.identity for it in [ham, spam, new]) == {
        ham.identity: False,
        spam.identity: True,
    }
    assert site.for_user("ann").label_of(spam.identity) is None
    assert (site.trained_text(ham.identity), site.trained_text(new.identity)) == (ham.message, None)
    guesses = [Lesson(ham.message, True), new, Lesson(SECRET, False)]
    assert site.submit(guesses, relabel=False) == {"already known": 2, "learned": 1}
    assert (site.label_of(ham.identity), site.label_of(new.identity)) == (False, True)


def test_contacts_outlast_a_rebuild(site, tmp_path):
    def model():
        with Ledger(site.directory) as ledger:
            return ledger.head.files, ledger.contacts.all()

    before = model()
    assert site.remember_contacts([7, 2**62, 7]) == 2
    assert site.remember_contacts([7]) == 0
    assert site.for_user("ann").remember_contacts([7]) == 1
    after = model()
    rebuild(site.directory, {})
    assert model() == after == (after[0], [7, 2**62])
    assert after[0] != before[0]


def test_one_teachers_flood_evicts_only_their_own_mail(site, tmp_path):
    configure(tmp_path / "db", "ledger_megabytes = 1")
    anns, flood = bulky(100, 3), bulky(200, 30)
    site.submit(anns, by="ann")
    site.submit(flood, by="mallory")
    assert all(site.trained_text(it.identity) for it in [*lessons(25), *anns, flood[-1]])
    assert not site.trained_text(flood[0].identity)
    site.submit(bulky(300, 30))
    assert all(site.trained_text(it.identity) for it in [*anns, flood[-1]])
    assert check(site.directory) == []


def test_one_classs_flood_leaves_the_others_identities(site, monkeypatch):
    monkeypatch.setattr(messages, "IDENTITIES_KEPT", 30)
    for start in 100, 140:
        site.submit(Lesson(letter(number, True), True) for number in range(start, start + 40))
    assert list(site.labels_of(it.identity for it in lessons(180)).values()).count(True) == 30
    assert all(site.trained_text(it.identity) for it in lessons(25) if not it.spam)
    assert site.totals()[:2] == (105, 25)


def evict(folder, count):
    with closing(sqlite3.connect(folder / "ledger.sqlite")) as ledger, ledger:
        query = "DELETE FROM contents WHERE id IN (SELECT id FROM contents WHERE spam LIMIT ?)"
        ledger.execute(query, [count])


def test_a_rebuild_may_lose_a_twentieth_unasked_and_no_more(tmp_path):
    evict(trained(tmp_path, count=40), 2)
    assert rebuild(str(tmp_path), {})[0].lost == 2
    evict(tmp_path, 2)
    with pytest.raises(CrmpyError, match="2 of 38 spam"):
        rebuild(str(tmp_path), {})


def test_a_users_loss_stops_a_rebuild_before_it_changes_anything(site, tmp_path):
    site.for_user("ann").submit(lessons(3, 100))
    evict(tmp_path / "db/users/ann", 1)
    with pytest.raises(CrmpyError, match="users/ann: a rebuild would lose 1 of 3 spam"):
        rebuild(site.directory, {"hash": "h1"})
    assert site.settings.recipe == SMALL["fused"]


@pytest.mark.parametrize("damaged", ["fused.store", "ledger.sqlite", "users/ann/ledger.sqlite"])
def test_repairing_needs_no_force_and_loses_no_training(site, tmp_path, damaged):
    site.for_user("ann").submit(lessons(3, 100))
    site.close()
    evict(tmp_path / "db", 20)
    expected = scores(site.directory, "ann")
    (tmp_path / "db" / damaged).write_bytes(b"rubbish" * 1000)
    assert [it.only_repaired for it in rebuild(site.directory, {})] == [True]
    assert (scores(site.directory, "ann"), check(site.directory)) == (expected, [])


def test_a_model_lost_with_its_ledger_is_relearned_from_what_can_be_read(site, tmp_path):
    with closing(sqlite3.connect(tmp_path / "db/ledger.sqlite")) as ledger, ledger:
        ledger.execute("DELETE FROM patches")
    expected = scores(site.directory)
    (tmp_path / "db/fused.store").write_bytes(b"rubbish")
    rebuild(site.directory, {})
    assert scores(site.directory) == expected


def back_up_until_stopped(root, target):
    backup.republish_reports = lambda _: os.kill(os.getpid(), signal.SIGSTOP)
    backup.back_up(root, target)


def test_an_interrupted_backup_can_be_run_again(site, tmp_path):
    target = str(tmp_path / "copy")
    first = FORK.Process(target=back_up_until_stopped, args=[site.directory, target])
    first.start()
    try:
        os.waitid(os.P_PID, first.pid, os.WSTOPPED)
        with pytest.raises(CrmpyError, match="another backup"):
            backup.back_up(site.directory, target)
    finally:
        first.kill()
        first.join()
    assert not os.path.exists(target)
    backup.back_up(site.directory, target)
    assert scores(target) == scores(site.directory)
    assert sorted(os.listdir(tmp_path)) == ["copy", "db"]


def test_files_are_flushed_past_the_drives_cache(tmp_path, monkeypatch):
    """A mock: only macOS has F_FULLFSYNC."""
    asked = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    files.replace_file(tmp_path / "mail", b"text")
    assert asked == [51, 51]


def test_rules_are_edited_with_the_rest_of_the_file_kept(site, tmp_path):
    path = tmp_path / "db/crmpy.toml"
    original = path.read_text() + '\n[serve]\nallow = ["127.0.0.1"]  # Ours.\n'
    path.write_text(original)
    message = letter(0, False, "x@bad.example")
    assert site.classify(message).label == "good"
    assert site.add_rule("deny", " bad.example")
    assert site.add_rule("allow", 'Subject: "quoted" \\')
    assert not site.add_rule("deny", "BAD.example")
    assert site.classify(message).label == "spam"
    assert site.settings.allow == ('Subject: "quoted" \\',)
    assert site.remove_rule("deny", "Bad.Example")
    assert not site.remove_rule("deny", "bad.example")
    assert site.classify(message).label == "good"
    assert set(original.splitlines()) <= set(path.read_text().splitlines())
    for rule in "", "*@", "two words", "Subject:", "a\nb", "x@":
        with pytest.raises(CrmpyError, match="is not a rule"):
            site.add_rule("allow", rule)


def test_every_suggestion_in_a_new_settings_file_works(site, tmp_path):
    path = tmp_path / "db/crmpy.toml"
    before = site.classify_many(it.message for it in lessons(10, 100))
    lines = path.read_text().splitlines()
    path.write_text("\n".join(it[2:] if it[:1] == "#" and " = " in it else it for it in lines))
    site.close()
    settings = site.settings
    assert (settings.site_reports, settings.history_days, settings.spam_headers) == (5, 30, True)
    assert site.classify_many(it.message for it in lessons(10, 100)) == before


@pytest.mark.parametrize("how", ["train", "rebuild"])
def test_a_wrapper_that_an_older_release_learned_gives_way_to_its_message(site, tmp_path, how):
    head, _, _ = SECRET.partition(b"\n\n")
    wrapped = head + b'\nContent-Type: multipart/mixed; boundary="b"\n\n--b\n\nA report.\n--b\n'
    wrapped += b"Content-Type: message/rfc822; x-spam-type=original\n\n" + SECRET + b"\n--b--\n"
    lesson = Lesson(wrapped, True)
    site.submit([Lesson(wrapped, True, lesson.older_identities[0])])
    if how == "rebuild":
        rebuild(site.directory, {})
        assert site.trained_text(lesson.older_identities[0]) == SECRET
    assert site.submit([lesson]) == {"already known": 1}
    assert (site.trained_text(lesson.identity), site.totals()[0]) == (SECRET, 26)
    assert (holding(tmp_path, b"A report."), check(site.directory)) == ([], [])


def test_a_message_that_an_older_release_counted_twice_is_forgotten_whole(site, tmp_path):
    lesson = Lesson(SECRET.replace(b"Subject:", b"Subject: [EXTERNAL]"), None)
    site.submit([Lesson(SECRET, True), Lesson(lesson.message, True, lesson.older_identities[0])])
    assert site.submit([lesson]) == {"forgotten": 1}
    assert (site.totals()[0], holding(tmp_path, b"quokka")) == (25, [])


def test_a_backup_has_users_rules_and_says_what_it_left_out(tmp_path):
    Filter.open(db := trained(tmp_path / "db"), "ann").add_rule("deny", "bad.example")
    (db / "history").mkdir()
    (db / "http-token").write_text("secret")
    said = crmpy("backup", "--db", db, tmp_path / "copy").stdout
    assert said.endswith(b"Not copied: history, http-token.\n")
    assert Filter.open(tmp_path / "copy", "ann").rules()["deny"] == ["bad.example"]
    for wrong, why in (tmp_path / "no/copy", b"no such folder"), (db / "users/copy", b"a user"):
        assert why in crmpy("backup", "--db", db, wrong, code=65).stderr


def test_a_rebuild_of_one_name_touches_no_other_layer(tmp_path):
    with Filter.open(db := trained(tmp_path / "db")) as site:
        for user in "ann", "sales":
            site.for_user(user).train(letter(70, True), spam=True)
    configure(db, 'aliases = {ann = ["sales", "info"]}')
    before = (db / "users/ann/ledger.sqlite").read_bytes()
    assert b"users/sales:" in crmpy("rebuild", "--db", db, "--user", "sales").stdout
    assert b"--user ann" in crmpy("rebuild", "--db", db, "--user", "info", code=65).stderr
    crmpy("rebuild", "--db", db, "--user", "", code=65)
    assert (db / "users/ann/ledger.sqlite").read_bytes() == before


def test_a_digest_is_never_learned_even_by_a_restored_backup(tmp_path):
    digest_mark.make_folder(db := str(trained(tmp_path / "db")))
    digest = digest_mark.with_mark(db, SECRET, "example.org")
    backup.back_up(db, str(tmp_path / "copy"))
    for place in db, tmp_path / "copy":
        with Filter.open(place) as site:
            assert not site.train(digest, spam=False)
            assert site.train(digest + b"More\n", spam=True)
            assert site.totals()[:2] == (26, 25)
