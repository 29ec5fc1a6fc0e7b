"""One bad folder, file or reply is skipped, and passing trouble is outlasted."""

import bz2
import gzip
import re
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from crmpy import Filter
from crmpy.database.maintenance.backup import back_up
from crmpy.errors import DatabaseError
from tests.letters import letter
from tests.servers import PASSWORD
from tests.stored import unpack
from tests.support import crmpy
from tests.watch.conftest import only_maildir, running_dovecot, with_usual_folders
from tests.watch.mailboxes import FOLDERS, SPAMMY, ImapReader, MaildirReader, mail
from tests.watch.scans import Watch


@pytest.fixture(scope="module")
def dovecot_with_acls():
    with running_dovecot("mail_plugins = acl\nplugin {\nacl = vfile\n}") as server:
        yield server


@pytest.fixture
def guarded(dovecot_with_acls, tmp_path, monkeypatch):
    """Scans of an account on that server, and the account's files."""
    monkeypatch.setenv("CRMPY_IMAP_PASSWORD", PASSWORD)
    box = with_usual_folders(ImapReader(dovecot_with_acls))
    with Filter.open(tmp_path) as learner:
        yield Watch(box, learner), MaildirReader(box.dovecot.folder / "mail" / box.user / "Maildir")
    box.client.shutdown()


def test_folders_and_messages_that_dovecot_refuses(guarded):
    watch, disk = guarded
    watch.box.create("Odd")
    (disk.root / ".Odd").rename(disk.root / ".R&D")
    (disk.path("Archive") / "dovecot-acl").write_text("owner l\n")
    for subject in ("a", "locked", "b", "c"):
        watch.box.deliver(mail(subject))
    next(disk.root.glob("*/" + disk.contents("INBOX")["locked"])).chmod(0)
    watch()
    watch.box.client.select_folder("INBOX")
    watch.box.client.move([1, 4], "Junk")
    assert watch() == [("a", "spam"), ("c", "spam")]
    named = sorted(warning.partition(":")[0] for warning in watch.warnings)
    assert named == ["skipped Archive", "skipped R&D", "skipped message 2 of INBOX"]


def test_a_folder_that_is_refused_for_a_while_loses_nothing(guarded):
    watch, disk = guarded
    watch.educate()
    watch.box.deliver(mail("a"), "Junk")
    watch.box.deliver(mail("tagged", header="X-CRM114-Status: GOOD\n"), "Junk")
    watch(file_spam=True)
    (disk.path("Junk") / "dovecot-acl").write_text("owner l\n")
    watch.box.deliver(mail("new", SPAMMY))
    assert watch(file_spam=True) == []
    named = [warning.partition(":")[0] for warning in watch.warnings]
    assert named == ["skipped Junk", "skipped filing in Junk"]
    (disk.path("Junk") / "dovecot-acl").unlink()
    watch.box.move("a", "Junk", "INBOX")
    assert watch(file_spam=True) == [("a", "ham")]
    assert watch.box.contents("Junk").keys() == {"tagged", "new"}


@only_maildir
def test_bad_files_are_named_once_and_compressed_ones_are_read(box, watch):
    box.deliver(gzip.compress(mail("gzip")))
    box.deliver(bz2.compress(mail("bzip2"), 1))
    box.deliver(b"CRYPTED\x03\x07" + bytes(99))
    (box.root / "cur" / "loop").symlink_to("loop")
    watch()
    for file in box.root.glob("new/*"):
        file.rename(box.path("Junk") / "new" / file.name)
    assert watch() == [("bzip2", "spam"), ("gzip", "spam")]
    assert sum("cur/loop" in warning for warning in watch.warnings) == 1
    watch.warnings.clear()
    assert (watch(), watch.warnings) == ([], [])


@only_maildir
def test_it_follows_a_restored_backup(box, watch, tmp_path):
    db = tmp_path / "db"
    watch.educate()
    box.deliver(mail("a"))
    with watch.open() as watcher:
        watcher.scan()
        back_up(str(db), str(tmp_path / "backup"))
        box.move("a", "INBOX", "Junk")
        db.rename(tmp_path / "damaged")
        with pytest.raises(DatabaseError):
            watcher.scan()
        assert not db.exists()
        (tmp_path / "backup").rename(db)
        watcher.scan()
    with Filter.open(db) as restored:
        assert restored.totals()[:2] == (13, 12)
    box.move("a", "Junk", "INBOX")
    assert watch() == [("a", "ham")]


@only_maildir
def test_its_queries_suit_an_old_sqlite(box, watch, monkeypatch):
    """A stand-in for the real thing: it looks for the syntax that came after 3.22."""
    statements, connect = [], sqlite3.connect

    def traced(path, **options):
        sql = connect(path, **options)
        sql.set_trace_callback(statements.append if "state.sqlite" in str(path) else None)
        return sql

    watch.educate()
    monkeypatch.setattr(sqlite3, "connect", traced)
    watch(file_spam=True)
    box.deliver(mail("a", SPAMMY))
    watch(file_spam=True)
    assert any(statement.startswith("UPDATE copies SET locator") for statement in statements)
    newer = re.compile(r"^UPDATE[^(]*\bFROM\b|\bRETURNING\b|\bON CONFLICT\b|\bRENAME COLUMN\b")
    assert list(filter(newer.search, statements)) == []


@only_maildir
def test_an_index_of_format_1_opens_whole(box, watch, tmp_path):
    watch.educate()
    watch()
    (state,) = tmp_path.glob("db/watch/*/state.sqlite")
    state.unlink()
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as packed:
        packed.extractall(tmp_path, filter="data")
    (tmp_path / "state.sqlite").rename(state)
    with closing(sqlite3.connect(state)) as sql, sql:
        for name in ("INBOX", *FOLDERS):  # A folder is known by its inode, which tar cannot keep.
            inode = str((box.path(name) / "cur").stat().st_ino)
            sql.execute("UPDATE folders SET generation = ? WHERE name LIKE ?", (inode, f"%{name}"))
    # What it recorded: `judged` had been judged spam, and `half` had left the inbox for somewhere.
    box.deliver(mail("half"), "Junk")
    box.move("judged", "INBOX", "Junk")
    box.move("plain", "INBOX", "Junk")
    box.move("junked", "Junk", "INBOX")
    assert watch() == [("half", "spam"), ("junked", "ham"), ("plain", "spam")]


def test_what_an_index_of_format_2_filed_can_be_unfiled(tmp_path):
    db, box = unpack("site-2", tmp_path) / "home", MaildirReader(tmp_path / "Maildir")
    (state,) = db.glob("watch/*/state.sqlite")

    def rows():
        with closing(sqlite3.connect(state)) as sql:
            tables = ("fingerprint, origin FROM copies", "fingerprint, certain FROM judged_spam")
            return [sorted(sql.execute(f"SELECT {it}")) for it in tables]

    before = rows()
    crmpy("watch", "--once", "--file-spam", "--db", db)
    assert rows() == before
    assert b"1 moved back from .Junk" in crmpy("unfile", "--db", db).stdout
    assert [it.read_bytes() for it in box.root.glob("new/*")] == [letter(950, True)]
    assert crmpy("watch", "--once", "--file-spam", "--db", db).stdout == b""
