"""Filing in a Maildir that the real mbsync, OfflineIMAP or Dovecot also works on."""

import subprocess

import pytest

from crmpy import Filter
from tests.servers import PASSWORD
from tests.support import program
from tests.watch.mailboxes import DRAFT, HAMMY, SPAMMY, MaildirReader, mail
from tests.watch.scans import Watch


def mbsync(imap, folder):
    (folder / "password").write_text(PASSWORD + "\n")
    (folder / "mbsyncrc").write_text(
        f"IMAPStore far\nHost 127.0.0.1\nPort {imap.dovecot.port}\nUser {imap.user}\n"
        f'PassCmd "cat {folder}/password"\nSSLType None\nAuthMechs LOGIN\n\n'
        f"MaildirStore near\nPath {folder}/Mail/\nInbox {folder}/Mail/INBOX\nMaxSize 5k\n\n"
        "Channel all\nFar :far:\nNear :near:\nPatterns INBOX Junk\nCreate Near\nExpunge Both\n"
        "SyncState *\n"
    )
    return [program("mbsync"), "-c", folder / "mbsyncrc", "all"]


def offlineimap(imap, folder):
    (folder / "offlineimaprc").write_text(
        f"[general]\naccounts = all\nmetadata = {folder}/metadata\nfsync = no\n"
        "[Account all]\nlocalrepository = near\nremoterepository = far\n"
        f"[Repository near]\ntype = Maildir\nlocalfolders = {folder}/Mail\n"
        "[Repository far]\ntype = IMAP\nremotehost = 127.0.0.1\nssl = no\nstarttls = no\n"
        f"remoteport = {imap.dovecot.port}\nremoteuser = {imap.user}\nremotepass = {PASSWORD}\n"
        "auth_mechanisms = PLAIN\nfolderfilter = lambda name: name in ('INBOX', 'Junk')\n"
    )
    return [program("offlineimap"), "-c", folder / "offlineimaprc", "-o", "-u", "quiet"]


@pytest.fixture
def copy(tmp_path):
    """Scans of the local copy of an account."""
    box = MaildirReader(tmp_path / "elsewhere")
    box.path, box.options = (tmp_path / "Mail").joinpath, {"account": str(tmp_path / "Mail")}
    (tmp_path / "Mail").mkdir()
    with Filter.open(tmp_path / "db") as learner:
        watch = Watch(box, learner)
        watch.educate()
        yield watch


def sync(command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("syncer", [mbsync, offlineimap])
def test_filed_mail_reaches_the_servers_junk(imap, copy, tmp_path, syncer):
    command = syncer(imap, tmp_path)
    imap.deliver(mail("good", HAMMY))
    # So that the new message's UID is one that Junk has given out already.
    for subject in ("junk1", "junk2"):
        imap.deliver(mail(subject, SPAMMY), "Junk")
    sync(command)
    copy(file_spam=True)
    imap.deliver(mail("new", SPAMMY))
    sync(command)
    for _ in range(2):
        assert copy(file_spam=True) == []
        sync(command)
    for side in imap, copy.box:
        assert side.contents("INBOX").keys() == {"good"}
        assert side.contents("Junk").keys() == {"junk1", "junk2", "new"}
    assert imap.client.folder_status("Junk")[b"MESSAGES"] == 3


@pytest.mark.parametrize("syncer", [mbsync, offlineimap])
def test_unfiled_mail_is_back_on_the_server_exactly_once(imap, copy, tmp_path, syncer):
    command = syncer(imap, tmp_path)
    sync(command)
    copy(file_spam=True)
    for subject in "synced", "not-yet-synced":
        imap.client.append("INBOX", mail(subject, SPAMMY), [DRAFT])
        sync(command)
        copy(file_spam=True)
    assert imap.contents("Junk").keys() == {"synced"}
    copy.unfile()
    for _ in range(2):
        sync(command)
        assert copy(file_spam=True) == []
    assert imap.flags("INBOX") == [(it, {DRAFT.encode()}) for it in ("not-yet-synced", "synced")]
    assert (len(copy.box.flags("INBOX")), copy.box.flags("Junk"), imap.flags("Junk")) == (2, [], [])


def test_mbsyncs_placeholder_for_a_large_message_is_never_filed(imap, copy, tmp_path):
    command = mbsync(imap, tmp_path)
    sync(command)
    copy(file_spam=True)
    copy.filter.add_rule("deny", "ann@example.org")
    imap.deliver(mail("large", (SPAMMY + "\n") * 50))
    imap.deliver(mail("small", SPAMMY))
    sync(command)
    copy(file_spam=True)
    assert copy.box.contents("INBOX").keys() == {"[placeholder]"}
    sync(command)
    assert imap.contents("INBOX").keys() == {"large"}
    assert imap.contents("Junk").keys() == {"small"}


def test_nothing_is_filed_where_mbsync_would_not_upload_it(imap, copy, tmp_path):
    command = mbsync(imap, tmp_path)
    sync([*command[:-1], "all:INBOX"])
    copy.box.create("Junk")
    copy(file_spam=True)
    imap.deliver(mail("new", SPAMMY))
    sync([*command[:-1], "all:INBOX"])
    copy(file_spam=True)
    assert copy.box.contents("INBOX").keys() == {"new"}
    assert "mbsync does not sync it" in copy.warnings[0]
    sync(command)
    copy(file_spam=True)
    sync(command)
    assert imap.contents("Junk").keys() == {"new"}


def test_dovecots_keywords_and_sizes_keep_their_meaning(imap, tmp_path):
    box = MaildirReader(imap.dovecot.folder / "mail" / imap.user / "Maildir")
    imap.client.append("Junk", mail("old"), ["$Other", "$Work"])
    with Filter.open(tmp_path / "db") as learner:
        watch = Watch(box, learner)
        watch.educate()
        watch(file_spam=True)
        imap.client.append("INBOX", mail("new", SPAMMY), ["$Work", "$OnlyHere", DRAFT])
        before = imap.flags("INBOX")
        sizes = box.contents("INBOX")["new"].partition(",")[2].partition(":")[0]
        watch(file_spam=True)
        assert "S=" in sizes
        assert sizes in box.contents("Junk")["new"]
        assert imap.flags("Junk")[0] == ("new", {b"$Work", rb"\Draft"})
        watch.unfile()
    assert imap.flags("INBOX") == before
