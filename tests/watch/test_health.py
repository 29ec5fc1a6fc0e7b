"""What `status` is told, and trouble that must not stop an account."""

import os
import signal
import time
from pathlib import Path

import pytest

from crmpy import Filter
from crmpy.guard import child
from crmpy.watch import health
from crmpy.watch.configuration import listed_accounts, remember_accounts
from tests.faults import CRASH, HANG, faulty
from tests.server.support import wait_until
from tests.support import crmpy
from tests.watch.conftest import only_maildir, with_usual_folders
from tests.watch.mailboxes import DAY, SPAMMY, MaildirReader, mail
from tests.watch.scans import educate
from tests.watch.test_accounts import store
from tests.watch.test_command import command, trained


def texts(db):
    return [problem.text.partition(": ")[2] for problem in health.problems(str(db))]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_it_says_when_watch_has_stopped(maildir, background, tmp_path, ending):
    (db := tmp_path / "db").mkdir()
    other = with_usual_folders(MaildirReader(tmp_path / "other"))
    store(db, maildir.options, other.options)
    assert texts(db) == ["it has never been watched"] * 2
    watch = background("watch", "--db", db, "--interval", 0.2)
    wait_until(lambda: all(it["last_scan"] for it in health.report(str(db))))
    assert texts(db) == []
    watch.send_signal(ending)
    watch.wait()
    wait_until(lambda: texts(db) == ["watch is not running"] * 2)
    store(db)
    assert health.report(str(db)) == []


@only_maildir
def test_it_shows_the_last_weeks_work_and_misses_crons_runs(box, watch, clock):
    watch.educate()
    watch(file_spam=True)
    box.deliver(mail("a", SPAMMY))
    watch(file_spam=True)
    assert "  Last week:  1 filed in .Junk" in health.lines(health.report(watch.directory))
    time.sleep(8 * DAY)
    assert texts(watch.directory) == []
    for _ in range(2):
        time.sleep(3600)
        watch()
    assert health.report(watch.directory)[0]["last_week"] == {}
    time.sleep(2 * DAY)
    assert "no good scan since" in texts(watch.directory)[0]


def test_settings_that_watch_would_refuse(maildir, tmp_path):
    (db := tmp_path / "db").mkdir()
    maildir.rename("Junk", "Other")
    account = {"account": "imaps://ann@127.0.0.1"}
    for table, cause in [
        ({"account": "/missing"}, "No such file"),
        ({"account": "imaps://127.0.0.1"}, "imaps://USER@HOST"),
        (account | {"password_file": "missing"}, "No such file"),
        (account | {"learn_after": "3"}, "line 4: '3' is not a length of time"),
        (maildir.options | {"trash": "Rubish"}, "no trash folder"),
        (maildir.options | {"file_spam": True}, "no Junk folder"),
    ]:
        store(db, table)
        (problem,) = health.settings_problems(str(db))
        assert cause in problem.text
    store(db, account | {"learn_after": "Never"}, maildir.options | {"learn_after": "2 weeks"})
    assert health.settings_problems(str(db)) == []
    assert [it.learn_after for it in listed_accounts(str(db))] == [None, 14 * DAY]


def test_a_path_in_latin_1_is_recorded_and_followed(tmp_path):
    (db := tmp_path / "db").mkdir()
    box = with_usual_folders(MaildirReader(tmp_path / os.fsdecode(b"Bo\xeete")))
    (box.root / ".Junk").rename(box.root / os.fsdecode(b".D\xe9chets"))
    box.deliver(mail("a"))
    for _ in range(2):
        remember_accounts(str(db), [str(box.root)], {"junk": (os.fsdecode(b"D\xe9chets"),)})
    crmpy("watch", "--once", "--db", db)
    next(box.root.glob("new/*")).rename(box.root / os.fsdecode(b".D\xe9chets/new/1"))
    crmpy("watch", "--once", "--db", db)
    assert (trained(db), texts(db)) == ((1, 0), [])


def test_erasing_a_user_erases_their_accounts_state(maildir, tmp_path):
    db = tmp_path / "db"
    for user in "ann", "bob":
        crmpy(*command(maildir, db), "--once", "--user", user)
    assert health.erase_user(str(db), "ann")
    assert [it["user"] for it in health.report(str(db))] == ["bob"]


@only_maildir
@pytest.mark.parametrize("fault", [HANG, CRASH])
def test_a_message_that_breaks_the_classifier_holds_up_no_other(
    faulty_classifier, box, watch, monkeypatch, fault
):
    monkeypatch.setattr(child, "LIMIT_SECONDS", 1)
    watch.educate()
    watch.filter.add_rule("deny", "denied@example.net")
    for message in faulty(mail("bad-move"), fault), mail("move"):
        box.deliver(message, "Junk")
    watch(file_spam=True)
    box.deliver(faulty(mail("bad", SPAMMY), fault))
    box.deliver(faulty(mail("denied", sender="denied@example.net"), fault))
    box.deliver(mail("spam", SPAMMY, sender="stranger@example.com"))
    for subject in "bad-move", "move":
        box.move(subject, "Junk", "INBOX")
    watch(file_spam=True)
    assert box.contents("Junk").keys() == {"denied", "spam"}
    assert watch.totals()[:2] == (12, 13)
    named = {it.split('"')[1]: it.split()[2] for it in watch.warnings}
    assert named.items() >= {"bad-move": "learn", "bad": "judge"}.items()
    watch.warnings.clear()
    assert (watch(file_spam=True), watch.warnings) == ([], [])


@pytest.mark.parametrize("options", [[], ["--once"]], ids=["follow", "once"])
def test_sigterm_works_while_the_classifier_hangs(
    faulty_classifier, maildir, background, tmp_path, options
):
    db = tmp_path / "db"
    maildir.deliver(faulty(mail("bad"), HANG))
    crmpy(*command(maildir, db), "--once")
    maildir.move("bad", "INBOX", "Junk")
    watch = background(*command(maildir, db), *options)
    wait_until(lambda: health.report(str(db))[0]["running"])
    time.sleep(0.5)
    watch.terminate()
    assert watch.wait(3) == (128 + signal.SIGTERM if options else 0)


@only_maildir
def test_it_keeps_its_last_good_settings(box, watch, background, tmp_path):
    db = tmp_path / "db"
    watch.educate()
    running = background(*command(box, db), "--file-spam", "--interval", 0.1)
    wait_until(lambda: "recorded" in running.log.read_text())
    (db / "crmpy.toml").write_text('alow = ["\n' + (db / "crmpy.toml").read_text())
    box.deliver(mail("a", SPAMMY))
    wait_until(lambda: "1 filed" in running.log.read_text())
    box.move("a", "Junk", "INBOX")
    wait_until(lambda: "1 trained as ham" in running.log.read_text())
    assert running.log.read_text().count("crmpy.toml") == 1


def test_status_works_before_the_first_lesson_but_not_on_a_lost_database(maildir, tmp_path):
    db = tmp_path / "db"
    crmpy(*command(maildir, db), "--once")
    shown = crmpy("status", "--db", db).stdout
    assert b"nothing yet" in shown
    assert b"needs 10 more spam" in shown
    assert crmpy("status", "--check", "--db", db).stdout == b""
    with Filter.open(db) as learner:
        educate(learner)
    crmpy(*command(maildir, db), "--once")
    for file in filter(Path.is_file, db.iterdir()):
        file.unlink()
    crmpy("status", "--check", "--db", db, code=74)
