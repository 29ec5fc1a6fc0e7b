"""Several accounts, their options, and what `watch` does besides training."""

import json

import pytest

from crmpy import Filter
from crmpy.database.editing import set_setting
from crmpy.errors import SettingsError
from crmpy.mail.identity.correspondents import sent_digests
from crmpy.watch.configuration import read_options
from tests.letters import configure
from tests.server.support import wait_until
from tests.support import crmpy
from tests.watch.mailboxes import HAMMY, SPAMMY, mail
from tests.watch.scans import educate
from tests.watch.test_command import trained

ONE, OTHER = "imaps://ann@127.0.0.1", "imaps://ann@127.0.0.2"


def store(db, *tables):
    """As Notepad would save it."""
    lines = ["\ufeffformat = 1"]
    for table in tables:
        lines += ["[[accounts]]", *(f"{key} = {json.dumps(table[key])}" for key in table)]
    (db / "accounts.toml").write_text("\r\n".join(lines))


def test_one_accounts_settings_never_serve_another(tmp_path):
    """Parsing alone, which connects to nothing."""
    db, table = str(tmp_path), {"account": ONE, "password_file": "p", "file_spam": True}
    assert read_options(table, db, [], {"interval": 5})[0].password_file == f"{db}/p"
    for named in [ONE, OTHER], []:
        one, other = read_options(table, db, named, {})
        assert (one.password_file, other.password_file, other.file_spam) == (f"{db}/p", None, False)
        store(tmp_path, {"account": OTHER}, {"account": ONE, "junk": "Nonsense"})
    assert one.junk == ["Nonsense"]
    with pytest.raises(SettingsError, match="several servers"):
        read_options({}, db, [], {"password_file": "p"})
    with pytest.raises(SettingsError, match="did you mean 'file_spam'"):
        read_options({"filespam": True}, db, [], {})


def test_one_users_account_never_trains_anothers_layer(tmp_path):
    db = str(tmp_path)
    store(tmp_path, {"account": "/a", "user": "ann"}, {"account": "/b", "user": "bob"})
    assert [it.user for it in read_options({}, db, [], {})] == ["ann", "bob"]
    assert [it.account for it in read_options({}, db, [], {"user": "bob"})] == ["/b"]
    assert read_options({}, db, ["/a"], {})[0].user == "ann"


def test_several_accounts_go_on_without_a_broken_one(maildir, imap, background, tmp_path):
    db = tmp_path / "db"
    db.mkdir()
    store(db, maildir.options, imap.options, {"account": str(tmp_path / "missing")})
    maildir.deliver(mail("a"))
    imap.deliver(mail("b"), "Junk")
    watch = background("watch", "--db", db, "--interval", 0.2)
    wait_until(lambda: watch.log.read_text().count("recorded") == 2)
    maildir.move("a", "INBOX", "Junk")
    imap.move("b", "Junk", "INBOX")
    wait_until(lambda: trained(db) == (1, 1))
    assert "missing: No such file or directory; going on" in watch.log.read_text()
    watch.terminate()
    assert watch.wait() == 0
    crmpy("watch", "--once", "--db", db, code=66)


def test_unsure_mail_is_filed_on_request(box, watch):
    watch(file_unsure=True)
    box.deliver(mail("too-early"))
    watch(file_unsure=True)
    watch.educate()
    for key, value in ("good_threshold", 900), ("spam_threshold", -900):
        set_setting(watch.directory, key, value)
    watch.filter.close()
    for subject in ("good", "spam"):
        box.deliver(mail(subject))
    assert watch(file_unsure=True) == []
    assert box.contents("INBOX").keys() == {"too-early"}
    box.move("good", "Unsure", "INBOX")
    box.move("spam", "Unsure", "Junk")
    assert watch(file_unsure=True) == [("good", "ham"), ("spam", "spam")]
    assert box.contents("Unsure") == {}


@pytest.mark.parametrize("box", ["imap"], indirect=True)
def test_an_unsure_folder_is_made_if_there_is_none(box, watch):
    box.client.delete_folder("Unsure")
    watch(file_unsure=True)
    assert [name for *_, name in box.client.list_sub_folders()] == ["Unsure"]


def test_correspondents_are_kept_up_to_date(box, watch):
    letters = [mail(name, header=f"Cc: {name}@example.net\n") for name in ("old", "new")]
    for letter in letters:
        box.deliver(letter, "Sent")
        box.deliver(mail("stranger", header="Cc: stranger@example.net\n"))
        assert watch() == []
        assert watch.filter.remember_contacts(sent_digests(letter)) == 0
    assert watch.filter.remember_contacts(sent_digests(b"To: stranger@example.net\n\n")) == 1


def test_what_it_files_and_leaves_is_in_the_history(maildir, tmp_path):
    db = tmp_path / "db"
    with Filter.open(db) as learner:
        educate(learner)
    configure(db, "history_days = 1")
    once = ["watch", maildir.root, "--once", "--file-spam", "--db", db]
    crmpy(*once)
    maildir.deliver(mail("bad", SPAMMY))
    maildir.deliver(mail("fine", HAMMY))
    crmpy(*once)
    rows = map(json.loads, crmpy("log", "--json", "--db", db).stdout.splitlines())
    assert {row["subject"]: row["outcome"] for row in rows} == {"bad": "filed", "fine": "left"}
