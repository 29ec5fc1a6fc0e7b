"""Trying `watch` out and taking it back: --dry-run, --sweep and `crmpy unfile`."""

import time
from contextlib import contextmanager
from unittest import mock

import pytest

from crmpy import Filter
from crmpy.accounts.imap import Imap
from crmpy.accounts.maildir import Maildir
from tests.server.support import wait_until
from tests.servers import PASSWORD
from tests.support import crmpy
from tests.watch.conftest import only_maildir, running_dovecot, with_usual_folders
from tests.watch.mailboxes import DAY, DRAFT, FLAGGED, HAMMY, SEEN, SPAMMY, ImapReader, mail
from tests.watch.scans import Watch
from tests.watch.test_command import command


class Killed(BaseException):
    pass


@contextmanager
def killed_at(owner, name, after=False):
    """Stop what runs inside before or after this method, with no cleaning up."""
    method = getattr(owner, name)

    def killed(*arguments):
        if after:
            method(*arguments)
        raise Killed

    with mock.patch.object(owner, name, killed), pytest.raises(Killed):
        yield


def files_in(folder):
    return {it: it.is_file() and it.read_bytes() for it in folder.rglob("*")}


def file_spam(watch, *subjects):
    watch.educate()
    watch(file_spam=True)
    for subject in subjects:
        watch.box.deliver(mail(subject, SPAMMY))
    watch.box.mark(subjects[0], "INBOX", DRAFT)
    before = watch.box.flags("INBOX")
    watch(file_spam=True)
    return before


def test_a_dry_run_says_what_it_would_do_and_changes_no_byte(box, watch, tmp_path):
    db = tmp_path / "db"
    watch.educate()
    box.deliver(mail("old", SPAMMY))
    box.deliver(mail("moved", HAMMY), "Junk")
    watch()
    (db / "crmpy.toml").write_text("history_days = 9\n" + (db / "crmpy.toml").read_text())
    box.move("moved", "Junk", "INBOX")
    box.deliver(mail("new", SPAMMY))
    box.deliver(mail("flagged", HAMMY))
    box.mark("flagged", "INBOX", FLAGGED)
    box.deliver(mail("sent", header="To: bob@example.net\n"), "Sent")
    box.rename("Unsure", "Other")
    watch.filter.close()

    def everything():
        return files_in(tmp_path), [box.contents(it) for it in ("INBOX", "Junk")]

    before = everything()
    options = ["--once", "--dry-run", "--sweep", "14d", "--file-unsure"]
    said = crmpy(*command(box, db), *options).stdout.decode().replace(".Junk", "Junk")
    assert everything() == before
    for subject in "old", "new":
        assert f'would be filed in Junk: ann@example.org, "{subject}"' in said
    assert 'would be guessed to be ham: ann@example.org, "flagged"' in said
    assert "1 would be trained as ham" in said
    assert watch(file_spam=True) == [("flagged", "ham?"), ("moved", "ham")]


def test_a_first_dry_run_makes_no_database(maildir, tmp_path):
    said = crmpy(*command(maildir, tmp_path / "db"), "--once", "--dry-run", "--file-spam").stdout
    assert b"cannot file mail yet" in said
    assert not (tmp_path / "db").exists()


def test_a_sweep_files_recent_untouched_spam(box, watch):
    watch.educate()
    for subject in ("recent", "read", "flagged", "trained-as-good"):
        box.deliver(mail(subject, SPAMMY), days_ago=13.5)
    box.deliver(mail("older", SPAMMY), days_ago=14.5)
    box.deliver(mail("good", HAMMY))
    box.mark("read", "INBOX", SEEN)
    box.mark("flagged", "INBOX", FLAGGED)
    watch.filter.train(mail("trained-as-good", SPAMMY), spam=False)
    watch.filter.add_rule("deny", "ann@example.org")
    box.flag("good", "INBOX")
    assert watch(file_spam=True, sweep=14 * DAY) == []
    assert box.contents("Junk").keys() == {"recent"}
    assert any(line.endswith('Junk: ann@example.org, "recent"') for line in watch.said)
    assert watch(file_spam=True) == []


def test_unfile_restores_what_is_untouched_and_trains_nothing(box, watch):
    box.deliver(mail("providers", SPAMMY), "Junk")
    before = file_spam(watch, "a", "b", "read", "flagged", "moved-about")
    box.mark("read", "Junk", SEEN)
    box.mark("flagged", "Junk", FLAGGED)
    for route in ("Junk", "Trash"), ("Trash", "Junk"):
        box.move("moved-about", *route)
        watch()
    watch.unfile(since=time.time() + 1)
    watch.unfile(dry_run=True)
    assert (len(watch.said), box.flags("INBOX")) == (4, [])
    watch.unfile()
    assert box.flags("INBOX") == before[:2]
    assert box.contents("Junk").keys() == {"providers", "read", "flagged", "moved-about"}
    assert watch(file_spam=True, sweep=DAY, learn_after=None) == []
    assert box.flags("INBOX") == before[:2]
    box.move("b", "INBOX", "Junk")
    watch.unfile()
    assert watch(learn_after=None) == [("b", "spam")]


@only_maildir
def test_unfile_knows_a_junk_folder_that_watch_was_told_of(box, watch):
    box.create("Old spam")
    watch.educate()
    watch(file_spam=True, junk=["Old spam"])
    box.deliver(mail("a", SPAMMY))
    watch(file_spam=True, junk=["Old spam"])
    watch.unfile()
    assert box.contents("INBOX").keys() == {"a"}
    assert watch(file_spam=True, junk=["Old spam"]) == []


@pytest.mark.parametrize("after", [False, True])
def test_unfile_may_be_killed(box, watch, after):
    before = file_spam(watch, "a", "b")
    with killed_at(Imap if isinstance(box, ImapReader) else Maildir, "move_unread", after):
        watch.unfile()
    assert watch(file_spam=True, learn_after=None) == []
    watch.unfile()
    assert watch(file_spam=True, learn_after=None) == []
    assert (box.flags("INBOX"), box.flags("Junk")) == (before, [])


@only_maildir
def test_what_a_killed_watch_filed_can_be_unfiled(box, watch):
    with killed_at(Maildir, "move_unread", after=True):
        file_spam(watch, "a", "b")
    watch.unfile()
    assert watch(file_spam=True, learn_after=None) == []
    assert box.contents("INBOX").keys() == {"a", "b"}


def test_a_kill_between_copying_and_deleting_leaves_one_copy(tmp_path, monkeypatch):
    monkeypatch.setenv("CRMPY_IMAP_PASSWORD", PASSWORD)
    without_move = running_dovecot("imap_capability = IMAP4rev1 UIDPLUS")
    with without_move as dovecot, Filter.open(tmp_path) as learner:
        watch = Watch(box := with_usual_folders(ImapReader(dovecot)), learner)
        with killed_at(Imap, "_delete"):
            file_spam(watch, "a", "b")
        before = box.flags("INBOX")
        assert before == box.flags("Junk") != []
        assert watch(file_spam=True, learn_after=None) == []
        assert (box.flags("INBOX"), box.flags("Junk")) == ([], before)
        with killed_at(Imap, "_delete"):
            watch.unfile()
        assert watch(file_spam=True, learn_after=None) == []
        watch.unfile()
        assert watch(file_spam=True, learn_after=None) == []
        assert (box.flags("INBOX"), box.flags("Junk")) == (before, [])
        box.client.logout()


@only_maildir
def test_unfile_beside_a_running_watch(box, watch, background, tmp_path):
    db = tmp_path / "db"
    assert b"never watched" in crmpy("unfile", box.root, "--db", db, code=65).stderr
    watch.educate()
    running = background(*command(box, db), "--file-spam", "--interval", 0.1)
    wait_until(lambda: "recorded" in running.log.read_text())
    box.deliver(mail("a\x1b[2J", SPAMMY))
    wait_until(lambda: r'filed in .Junk: ann@example.org, "a\x1b[2J"' in running.log.read_text())
    assert b"1 moved back from .Junk" in crmpy("unfile", "--db", db).stdout
    box.deliver(mail("b", SPAMMY))
    wait_until(lambda: '"b"' in running.log.read_text())
    assert (len(box.contents("INBOX")), watch.totals()[:2]) == (1, (12, 12))
