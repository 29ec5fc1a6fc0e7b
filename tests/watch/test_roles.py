"""What a folder is taken for, and what is not guessed."""

import pytest

from crmpy import Filter
from crmpy.accounts.roles import ListedFolder, assign_roles
from crmpy.errors import SettingsError
from tests.watch.mailboxes import SPAMMY, MaildirReader, mail
from tests.watch.scans import Watch


@pytest.mark.parametrize(
    "expected",
    [
        {
            "INBOX": "good",
            "INBOX/Receipts": "good",
            "INBOX/spam": "junk",
            "Junk E-mail": "junk",
            "Junk/2026": "junk",
            "Junk/Unsure": "unsure",
            "Junk/Not spam": "good",
            "Junk/False positives": "ignore",
            "Junk/learn-ham": "ignore",
            "Trash/Junk": "trash",
            "GELÖSCHTE ELEMENTE": "trash",
            "Sent Items": "sent",
            "[Gmail]/All Mail": "all",
            "Lists/spam": "ignore",
            "Spammers I have known": "good",
            "Old spam": "ignore",
            "Trash-2019": "ignore",
            "Not spam": "good",
            "Bulk": "ignore",
            "Quarantine": "ignore",
        },
        {"Inbox": "good", "Bulk": "junk"},
        {"Junk" + "/a" * 100_000: "junk", "\u0301\u0323" * 300_000: "good"},
        {
            "Calendar/Birthdays": "ignore",
            "Contacts": "ignore",
            "Sync Issues/Conflicts": "ignore",
            "Problèmes de synchronisation": "ignore",
            "Work/Contacts": "good",
            "INBOX/Notes": "good",
        },
        {"work/INBOX": "good", "work/Junk": "junk", "Trash": "trash", "Trash/Inbox": "trash"},
    ],
)
def test_roles(expected):
    folders = [ListedFolder(name, tuple(name.split("/"))) for name in expected]
    roles = [role for role, _ in assign_roles(folders, {})]
    assert dict(zip(expected, roles, strict=True)) == expected


def test_emptying_junk_into_a_folder_of_unknown_name_teaches_nothing(box, watch):
    box.create("Sbwriel")
    subjects = [f"m{number}" for number in range(30)]
    for subject in ("rescued", *subjects):
        box.deliver(mail(subject), "Junk")
    watch()
    box.move("rescued", "Junk", "INBOX")
    for subject in subjects:
        box.move(subject, "Junk", "Sbwriel")
    assert watch() == [("rescued", "ham")]
    box.move("m0", "Sbwriel", "INBOX")
    box.move("m1", "Sbwriel", "Junk")
    box.move("m2", "Sbwriel", "Archive")
    assert watch() == [("m0", "ham")]


def test_with_no_known_trash_only_the_inbox_and_named_folders_mean_good(tmp_path):
    box = MaildirReader(tmp_path / "Maildir")
    for folder in ("Junk", "Sbwriel", "Kept"):
        box.create(folder)
    for folder in ("INBOX", "Sbwriel", "Kept"):
        box.deliver(mail(folder), "Junk")
    with Filter.open(tmp_path / "db") as learner:
        watch = Watch(box, learner)
        watch(good=["Kept"])
        for folder in ("INBOX", "Sbwriel", "Kept"):
            box.move(folder, "Junk", folder)
        assert watch(good=["Kept"]) == [("INBOX", "ham"), ("Kept", "ham")]


def test_mail_is_never_filed_in_another_account_of_the_tree(tmp_path):
    box = MaildirReader(tmp_path / "elsewhere")
    box.path, box.options = (tmp_path / "Mail").joinpath, {"account": str(tmp_path / "Mail")}
    with Filter.open(tmp_path / "db") as learner:
        (watch := Watch(box, learner)).educate()
        for folders, lacking in (["Acme/INBOX", "Acme/Junk"], "no INBOX"), (["INBOX"], "no Junk"):
            for folder in folders:
                box.create(folder)
            with pytest.raises(SettingsError, match=lacking):
                watch(file_spam=True)
        box.create("[Gmail]/Spam")
        watch(file_spam=True)
        box.deliver(mail("new", SPAMMY))
        watch(file_spam=True)
    assert box.contents("[Gmail]/Spam").keys() == {"new"}


class Gmail:
    """A simulation: each label is a folder with a copy, and Junk takes them all away."""

    def __init__(self, box):
        self.box, self.labels = box, {}
        box.create("All Mail")

    def put(self, message, subject, *labels):
        for folder in self.labels.get(subject, ()):
            self.box.flag(subject, folder, deleted=True)
            self.box.expunge(folder)
        self.labels[subject] = labels if "Junk" in labels else (*labels, "All Mail")
        for folder in self.labels[subject]:
            self.box.deliver(message, folder)


@pytest.mark.parametrize("labels_return", [(), ("Archive",)])
def test_a_labelled_message_goes_to_junk_and_back(box, watch, labels_return):
    gmail = Gmail(box)
    gmail.put(mail("a"), "a", "INBOX", "Archive")
    watch()
    gmail.put(mail("a"), "a", "Junk")
    assert watch() == [("a", "spam")]
    gmail.put(mail("a"), "a", "INBOX", *labels_return)
    assert watch() == [("a", "ham")]


def test_archived_mail_trains_when_junked_but_sent_and_filed_mail_do_not(box, watch):
    gmail = Gmail(box)
    watch.educate()
    gmail.put(mail("archived"), "archived")
    gmail.put(mail("reply"), "reply", "Sent")
    box.deliver(mail("unarchived", SPAMMY), "All Mail")
    watch(file_spam=True)
    box.deliver(mail("new", SPAMMY), "All Mail")
    watch(file_spam=True)
    box.deliver(mail("new", SPAMMY))
    box.deliver(mail("unarchived", SPAMMY))
    assert watch(file_spam=True) == []
    assert box.contents("Junk").keys() == {"new"}
    box.flag("new", "All Mail", deleted=True)
    gmail.put(mail("archived"), "archived", "Junk")
    gmail.put(mail("reply"), "reply", "Junk")
    assert watch(file_spam=True) == [("archived", "spam")]
    box.move("new", "Junk", "INBOX")
    assert watch(file_spam=True) == [("new", "ham")]
