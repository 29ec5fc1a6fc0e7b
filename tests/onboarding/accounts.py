"""The same made-up mail, as each kind of store keeps it."""

import itertools
import plistlib
from email.utils import formatdate
from typing import NamedTuple

from crmpy import Filter, Lesson
from crmpy.onboarding.report import as_data
from crmpy.onboarding.run import set_up
from crmpy.watch.options import AccountOptions
from tests.letters import letter
from tests.mail import stores
from tests.mail.stores import write

_UUID = "0A1B2C3D-0000-4000-8000-0123456789AB"
_serial = itertools.count(1)


class Item(NamedTuple):
    message: bytes
    folder: str
    seen: bool = True
    deleted: bool = False


def dated(number, spam, header=""):
    """A higher number is newer."""
    date = formatdate(1_700_000_000 + 3600 * number)
    return f"{header}Date: {date}\n".encode() + letter(number, spam)


def tidy(count):
    return [
        Item(dated(number, spam), "Junk" if spam else "Archive" if number % 3 else "INBOX")
        for number in range(count)
        for spam in (True, False)
    ]


def run(db, account, track=lambda items, *_: items, **options):
    """What `--json` would say, and what was skipped."""
    skipped = []
    with Filter.open(db, options.get("user")) as spam_filter:
        accounts = [AccountOptions(str(account), **options)]
        result = set_up(spam_filter, accounts, lambda *it: skipped.append(it), track)
    return as_data(result) | {"skipped": skipped}


def fates(data):
    return {folder["name"]: folder["messages"] for folder in data["accounts"][0]["folders"]}


def totals(db):
    with Filter.open(db) as spam_filter:
        return spam_filter.totals()[:2]


def labels(db, messages, user=None):
    with Filter.open(db, user) as spam_filter:
        return [spam_filter.label_of(Lesson(message, True).identity) for message in messages]


def _by_folder(items):
    names = dict.fromkeys(item.folder for item in items)
    return {name: [item for item in items if item.folder == name] for name in names}


def _mbox(items, marks, separator=b"From - Tue Nov 14 22:13:20 2023"):
    return b"".join(
        b"%s\n%s%s\n" % (separator, marks(item).encode(), item.message) for item in items
    )


def as_maildir(root, items):
    for item in items:
        folder = root / ("" if item.folder == "INBOX" else f".{item.folder}")
        name = f"{next(_serial)}.store:2,{'S' * item.seen}{'T' * item.deleted}"
        write(folder / "cur" / name, item.message)
        (folder / "new").mkdir(exist_ok=True)
        write(folder / "dovecot-uidlist", b"3 V1 N1\n")
    return root


def as_thunderbird(root, items, offline=False):
    """In an `offline` copy of an IMAP account, only the summaries say what is read, or gone."""

    def marks(item):
        status = 1 if offline else item.seen + 8 * item.deleted
        return f"X-Mozilla-Status: {status:04x}\nX-Mozilla-Status2: 00000000\n"

    profile = root / "x7f2.default-release"
    write(profile / "prefs.js", b"// Mozilla User Preferences\n")
    write(profile / "Mail/Feeds/News", _mbox([Item(dated(999, False), "")], marks))
    write(profile / "Mail/Feeds/News.msf", b"")
    account = profile / ("ImapMail" if offline else "Mail") / "mail.example.org"
    write(account / "msgFilterRules.dat", b'version="9"\n')
    for name, contents in _by_folder(items).items():
        path = account / (name if name == "INBOX" else f"INBOX.sbd/{name}")
        write(path, _mbox(contents, marks))
        kept = [(stores.message_id(it.message), it.seen) for it in contents if not it.deleted]
        write(path.with_suffix(".msf"), stores.summary(kept) if offline else stores.MORK)
    return root


def as_thunderbird_offline(root, items):
    return as_thunderbird(root, items, offline=True)


def as_proton_export(root, items):
    own = {"INBOX": "0", "Trash": "3", "Junk": "4", "Archive": "6", "Sent": "7", "Drafts": "8"}
    entries = [
        (it.message, [own.get(it.folder) or it.folder.lower() * 3], not it.seen)
        for it in items
        if not it.deleted
    ]
    stores.proton_export(root / "ann@example.org", entries, _by_folder(items).keys() - own)
    return root


def as_takeout(root, items):
    def marks(item):
        label = {"INBOX": "Inbox", "Junk": "Spam", "Archive": "Archived"}.get(item.folder)
        labels = f"{label or item.folder},{'Opened' if item.seen else 'Unread'}"
        return f"X-GM-THRID: 1700000000000000000\nX-Gmail-Labels: Important,{labels}\n"

    path = root / "All mail Including Spam and Trash.mbox"
    separator = b"From 1700000000000000000@xxx Tue Nov 14 22:13:20 +0000 2023"
    write(path, _mbox([item for item in items if not item.deleted], marks, separator))
    return path


def as_apple_mail(root, items):
    names = {"Trash": "Deleted Messages", "Sent": "Sent Messages", "Archive": "Old.mbox/2023"}
    for item in items:
        bundle = root / "V10" / _UUID / f"{names.get(item.folder, item.folder)}.mbox"
        marks = plistlib.dumps({"flags": item.seen + 2 * item.deleted})
        framed = b"%-10d\n%s%s" % (len(item.message), item.message, marks)
        write(bundle / _UUID / "Data/1/Messages" / f"{next(_serial)}.emlx", framed)
        write(bundle / "Info.plist", plistlib.dumps({}))
    write(root / "V10/MailData/Envelope Index", b"SQLite format 3\0")
    return root


def as_mh(root, items):
    for name, contents in _by_folder(items).items():
        for number, item in enumerate(contents, 1):
            write(root / name / f"{',' * item.deleted}{number}", item.message)
        unseen = " ".join(str(n) for n, item in enumerate(contents, 1) if not item.seen)
        write(root / name / ".mh_sequences", f"unseen: {unseen}\n".encode())
    return root


def on_server(imap, items):
    """Gives the account's address."""
    for name in _by_folder(items):
        if not imap.client.folder_exists(name):
            imap.create(name)
    for item in items:
        flags = [r"\Seen"] * item.seen + [r"\Deleted"] * item.deleted
        imap.client.append(item.folder, item.message, flags)
    return imap.options["account"]
