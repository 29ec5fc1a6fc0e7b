"""`crmpy watch` as users run it: its options, its connections, and how it scales."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys

import pytest

from crmpy import Filter
from crmpy.accounts import imap_folders
from crmpy.accounts.imap_address import parse_address
from crmpy.errors import SettingsError
from crmpy.fleet.replica import ledger_head
from tests.server.support import wait_until
from tests.servers import PASSWORD
from tests.support import crmpy
from tests.watch.conftest import running_dovecot, with_usual_folders
from tests.watch.mailboxes import SPAMMY, ImapReader, MaildirReader, mail
from tests.watch.scans import Watch


def command(box, db):
    trust = ["--ca-file", box.options["ca_file"]] if "ca_file" in box.options else []
    return ["watch", box.options["account"], "--db", db, *trust]


def trained(db):
    head = ledger_head(str(db))
    return (head.spam, head.ham) if head else (0, 0)


def test_once_is_quiet_unless_something_happened(box, tmp_path):
    once = [*command(box, tmp_path / "db"), "--once"]
    box.deliver(mail("a"))
    assert b"recorded where 1 messages are" in crmpy(*once).stdout
    assert crmpy(*once).stdout == b""
    box.move("a", "INBOX", "Junk")
    assert crmpy(*once).stdout == b"1 trained as spam\n"
    assert trained(tmp_path / "db") == (1, 0)
    assert not [path for path in (tmp_path / "db").rglob("*") if path.stat().st_mode & 0o077]


def test_it_outlasts_a_server_restart_and_stops_cleanly(background, tmp_path, monkeypatch):
    monkeypatch.setenv("CRMPY_IMAP_PASSWORD", PASSWORD)
    db = tmp_path / "db"
    with running_dovecot() as dovecot:
        box = with_usual_folders(ImapReader(dovecot))
        box.deliver(mail("a"))
        box.deliver(mail("b"), "Junk")
        watch = background(*command(box, db), "--interval", 0.3)
        wait_until(lambda: "recorded" in watch.log.read_text())
        assert b"already at work" in crmpy(*command(box, db), "--once", code=69).stderr
        box.move("a", "INBOX", "Junk")
        wait_until(lambda: trained(db) == (1, 0))
        box.client.logout()
        dovecot.admin("kick", box.user)
        dovecot.stop()
        wait_until(lambda: "trying again" in watch.log.read_text())
        dovecot.start()
        box.connect()
        box.move("b", "Junk", "INBOX")
        wait_until(lambda: trained(db) == (1, 1))
        box.client.logout()
        watch.send_signal(signal.SIGTERM)
        assert watch.wait() == 0


def test_it_may_be_killed_in_the_middle_of_a_large_move(maildir, background, tmp_path):
    db = tmp_path / "db"
    for number in range(2500):
        maildir.deliver(mail(f"m{number}"))
    crmpy(*command(maildir, db), "--once")
    for file in maildir.root.glob("new/*"):
        file.rename(maildir.path("Junk") / "cur" / file.name)
    watch = background(*command(maildir, db))
    wait_until(lambda: trained(db) != (0, 0))
    watch.kill()
    watch.wait()
    crmpy(*command(maildir, db), "--once")
    assert trained(db) == (2500, 0)


def test_a_change_in_the_inbox_ends_the_wait(imap, background, tmp_path):
    imap.deliver(mail("a"))
    watch = background(*command(imap, tmp_path / "db"), "--interval", 3000)
    wait_until(lambda: "recorded" in watch.log.read_text())
    imap.move("a", "INBOX", "Junk")
    wait_until(lambda: trained(tmp_path / "db") == (1, 0))


def test_a_server_with_no_extensions(tmp_path, monkeypatch):
    monkeypatch.setenv("CRMPY_IMAP_PASSWORD", PASSWORD)
    monkeypatch.setattr(imap_folders, "_SEARCH_PAGE", 2)
    with running_dovecot("imap_capability = IMAP4rev1") as old, Filter.open(tmp_path) as learner:
        box = with_usual_folders(ImapReader(old))
        watch = Watch(box, learner)
        watch.educate()
        for subject in "abcde":
            box.deliver(mail(subject))
        watch()
        box.copy("a", "INBOX", "Junk")
        box.deliver(mail("new", SPAMMY))
        assert watch(file_spam=True) == []
        box.flag("a", "INBOX", deleted=True)
        assert watch(file_spam=True) == [("a", "spam")]
        assert box.contents("Junk").keys() == {"a", "new"}
        assert rb"\Deleted" in box.contents("INBOX")["new"]
        box.client.logout()


def test_a_folder_that_only_the_server_calls_junk(imap, tmp_path):
    imap.create("Nasty")
    with Filter.open(tmp_path / "db") as learner:
        watch = Watch(imap, learner)
        watch.educate()
        imap.deliver(mail("a"))
        watch()
        imap.move("a", "INBOX", "Nasty")
        imap.deliver(mail("new", SPAMMY))
        assert watch(file_spam=True) == [("a", "spam")]
    assert imap.contents("Nasty").keys() == {"a", "new"}


def test_logins(dovecot, tmp_path):
    def once(account, *options, code=0):
        result = crmpy("watch", account, "--once", "--db", tmp_path / "db", *options, code=code)
        assert b"sesame" not in result.stdout + result.stderr
        return result.stderr

    (tmp_path / "password").write_bytes(f"\ufeff{PASSWORD}\r\nlogin: ann\r\n".encode())
    file, trust = ["--password-file", tmp_path / "password"], ["--ca-file", dovecot.certificate]
    tls, plain = f"imaps://ann@127.0.0.1:{dovecot.tls_port}", f"imap://ann@127.0.0.1:{dovecot.port}"
    once(plain.replace("ann", "ann@example.org"), *file, *trust)
    once(plain, *file, "--no-tls")
    once(tls.replace("ann", "Ann%20Lee"), *file, *trust)
    once(tls, *file, *trust, "--oauth2")
    once(tls.replace("ann", "zo%C3%AB"), *trust, "--password-command", "echo pässwörd")
    assert b"certificate was refused" in once(tls, *file, code=78)
    assert b"certificate was refused" in once(plain, *file, code=78)
    assert b"mismatch" in once(tls.replace("127.0.0.1", "localhost"), *file, *trust, code=78)
    assert b"login was refused" in once(tls, *trust, "--password-command", "echo no", code=78)
    assert b"--password-file" in once(tls, *trust, code=78)
    assert b"--password-file" in once(tls.replace("ann", "ann:sesame"), *trust, code=78)


def test_no_password_goes_to_a_server_without_tls(tmp_path, monkeypatch):
    monkeypatch.setenv("CRMPY_IMAP_PASSWORD", PASSWORD)
    with running_dovecot("ssl = no") as plain:
        result = crmpy("watch", f"imap://ann@127.0.0.1:{plain.port}", code=78)
        assert b"offers no STARTTLS" in result.stderr
        assert "user=<ann>" not in plain.log.read_text()
    # Parsing alone, which connects to nothing.
    with pytest.raises(SettingsError, match="loopback"):
        parse_address("imap://ann@mail.invalid", tls=False)


def test_the_watch_table(maildir, tmp_path):
    (tmp_path / "db").mkdir()
    table = '[watch]\naccount = "../Maildir"\njunk = "Archive"\n'
    (tmp_path / "db" / "crmpy.toml").write_text(table)
    maildir.deliver(mail("a"))
    crmpy("watch", "--once", "--db", tmp_path / "db")
    maildir.move("a", "INBOX", "Archive")
    crmpy("watch", "--once", "--db", tmp_path / "db")
    assert trained(tmp_path / "db") == (1, 0)


def test_bad_places_and_bad_state(maildir, tmp_path):
    db = tmp_path / "db"
    crmpy("watch", tmp_path / "missing", code=66)
    assert b"not a Maildir" in crmpy("watch", maildir.root / "tmp", code=65).stderr
    slip = crmpy("watch", maildir.path("Junk"), "--once", "--db", db, code=78)
    assert b"name %b instead" % bytes(maildir.root) in slip.stderr
    crmpy("watch", MaildirReader(tmp_path / "spam").root, "--once", "--db", tmp_path / "other")
    crmpy(*command(maildir, db), "--once")
    (state,) = db.glob("watch/*/state.sqlite")
    with sqlite3.connect(state) as newer:
        newer.execute("PRAGMA user_version = 99")
    newer.close()
    assert b"newer crmpy" in crmpy(*command(maildir, db), code=74).stderr
    state.write_bytes(b"rubbish" * 1000)
    assert b"delete it" in crmpy(*command(maildir, db), code=74).stderr


def test_folders_laid_out_as_mbsync_does_with_odd_files_in_them(tmp_path):
    box = MaildirReader(tmp_path / "elsewhere")
    box.path, box.options = (tmp_path / "Mail").joinpath, {"account": tmp_path / "Mail"}
    for folder in ("Inbox", "[Gmail]/Spam"):
        box.create(folder)
    box.deliver(mail("a"), "Inbox")
    odd = {b"empty": b"", b"\xff\n": b"\0\1\2"}
    for name, content in odd.items():
        (box.path("Inbox") / "cur" / os.fsdecode(name)).write_bytes(content)
    once = [*command(box, tmp_path / "db"), "--once"]
    crmpy(*once)
    for file in box.path("Inbox").glob("*/*"):
        file.rename(box.path("[Gmail]/Spam") / "cur" / file.name)
    crmpy(*once)
    assert trained(tmp_path / "db") == (1, 0)


# The filter's own memory has bounds of its own; this leaves what the watcher adds.
PEAK = """
import collections
from crmpy import Filter
from crmpy.cli import main
Filter.submit = lambda self, lessons, **_: collections.Counter()
try:
    main()
finally:
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_move_of_10000_messages_in_flat_memory(imap, dovecot, tmp_path):
    def peak_megabytes(count):
        arguments = [*command(imap, tmp_path / "measured"), "--once"]
        output = subprocess.check_output([sys.executable, "-c", PEAK, *map(str, arguments)])
        assert f"{count} trained as spam".encode() in output
        return int(output.split()[-1]) / 1024

    def move(count):
        imap.client.select_folder("INBOX")
        imap.client.move(f"{imap.client.search()[0]}:{imap.client.search()[count - 1]}", "Junk")

    inbox = dovecot.folder / "mail" / imap.user / "Maildir" / "cur"
    filler = "lorem ipsum dolor sit amet " * 2 + "\n"
    for number in range(12_000):
        message = mail(f"m{number}", f"offer {number}\n" + filler * 110)
        (inbox / f"{number}.host:2,S").write_bytes(message)
    crmpy(*command(imap, tmp_path / "measured"), "--once")
    move(2000)
    small = peak_megabytes(2000)
    shutil.copytree(tmp_path / "measured", tmp_path / "db")
    move(10_000)
    assert peak_megabytes(10_000) < small + 8
    crmpy(*command(imap, tmp_path / "db"), "--once")
    assert trained(tmp_path / "db") == (10_000, 0)
