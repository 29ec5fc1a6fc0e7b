"""A mail reader's view of a Maildir and of an IMAP account, with the same verbs for both."""

import itertools
import os
import shutil
import time
from datetime import UTC, datetime

from imapclient import IMAPClient, imap_utf7

from tests.servers import PASSWORD

FOLDERS = ("Junk", "Unsure", "Trash", "Archive", "Sent", "Drafts")
SPAMMY = "cheap pills winner lottery casino bonus free money claim your prize now " * 3
HAMMY = "minutes of the meeting about the compiler release and next quarter's agenda " * 3
DAY = 86_400
SEEN, ANSWERED, FLAGGED, DRAFT = r"\Seen", r"\Answered", r"\Flagged", r"\Draft"
_LETTERS = {SEEN: "S", ANSWERED: "R", FLAGGED: "F", DRAFT: "D"}
_serial = itertools.count(1)


def mail(subject, body="", header="", delivery=1, sender="ann@example.org"):
    return (
        f"Received: from relay by mx id {delivery}\n{header}From: {sender}\n"
        f"Message-ID: <{subject}@example.org>\nSubject: {subject}\n\n{body or subject}\n"
    ).encode()


def subject_of(message):
    return message.partition(b"Subject: ")[2].split()[0].decode()


class Reader:
    def move_by_copying(self, subject, source, target):
        self.copy(subject, source, target)
        self.flag(subject, source, deleted=True)


class MaildirReader(Reader):
    def __init__(self, root):
        self.root = root
        self.options = {"account": str(root)}
        self.create("INBOX")

    def path(self, folder):
        return self.root / ("" if folder == "INBOX" else "." + imap_utf7.encode(folder).decode())

    def create(self, folder):
        for part in ("cur", "new", "tmp"):
            (self.path(folder) / part).mkdir(parents=True, exist_ok=True)

    def rename(self, folder, name):
        self.path(folder).rename(self.path(name))

    def _files(self, folder):
        return [*self.path(folder).glob("new/*"), *self.path(folder).glob("cur/*")]

    def _find(self, subject, folder):
        return next(f for f in self._files(folder) if subject_of(f.read_bytes()) == subject)

    def deliver(self, message, folder="INBOX", days_ago=0):
        (file := self.path(folder) / "new" / f"{next(_serial)}.host").write_bytes(message)
        os.utime(file, (time.time() - days_ago * DAY,) * 2)

    def move(self, subject, source, target):
        file = self._find(subject, source)
        file.rename(self.path(target) / file.parent.name / file.name)

    def copy(self, subject, source, target):
        """As mutt does: under a new name, and with fields of its own."""
        message = self._find(subject, source).read_bytes()
        self.deliver(message.replace(b"\n\n", b"\nStatus: RO\nLines: 1\n\n", 1), target)

    def flag(self, subject, folder, deleted=False):
        file = self._find(subject, folder)
        name = file.name.partition(":")[0] + (":2,ST" if deleted else ":2,S")
        file.rename(self.path(folder) / "cur" / name)

    def mark(self, subject, folder, *flags):
        """Give it just these of IMAP's flags."""
        file = self._find(subject, folder)
        letters = "".join(sorted(_LETTERS[flag] for flag in flags))
        file.rename(self.path(folder) / "cur" / f"{file.name.partition(':')[0]}:2,{letters}")

    def flags(self, folder):
        """Each message's subject and flags, sorted."""
        files = self._files(folder)
        return sorted((subject_of(it.read_bytes()), it.name.partition(":2,")[2]) for it in files)

    def expunge(self, folder):
        for file in self.path(folder).glob("cur/*:2,*T"):
            file.unlink()

    def renumber(self, folder):
        """As restoring a backup does."""
        old = self.path(folder) / "cur"
        shutil.copytree(old, old.with_name("restored"))
        old.rename(self.root.parent / f"old-{next(_serial)}")
        old.with_name("restored").rename(old)

    def contents(self, folder):
        return {subject_of(file.read_bytes()): file.name for file in self._files(folder)}


class ImapReader(Reader):
    def __init__(self, dovecot):
        self.dovecot = dovecot
        self.user = f"user{os.getpid()}x{next(_serial)}"
        self.options = {
            "account": f"imaps://{self.user}@127.0.0.1:{dovecot.tls_port}",
            "ca_file": str(dovecot.certificate),
        }
        self.connect()

    def connect(self):
        self.client = IMAPClient("127.0.0.1", self.dovecot.port, ssl=False, timeout=120)
        self.client.login(self.user, PASSWORD)

    def create(self, folder):
        self.client.create_folder(folder)

    def rename(self, folder, name):
        self.client.select_folder("INBOX")
        self.client.rename_folder(folder, name)

    def _find(self, subject, folder):
        self.client.select_folder(folder)
        return self.client.search(["HEADER", "Message-ID", f"<{subject}@"])[:1]

    def deliver(self, message, folder="INBOX", days_ago=0):
        arrived = datetime.fromtimestamp(time.time() - days_ago * DAY, UTC)
        self.client.append(folder, message, msg_time=arrived if days_ago else None)

    def move(self, subject, source, target):
        self.client.move(self._find(subject, source), target)

    def copy(self, subject, source, target):
        self.client.copy(self._find(subject, source), target)

    def flag(self, subject, folder, deleted=False):
        self.client.set_flags(self._find(subject, folder), [r"\Seen", *[r"\Deleted"] * deleted])

    def mark(self, subject, folder, *flags):
        self.client.set_flags(self._find(subject, folder), flags)

    def flags(self, folder):
        self.client.select_folder(folder, readonly=True)
        found = self.client.fetch(self.client.search(), ["FLAGS", "BODY.PEEK[]"]).values()
        return sorted((subject_of(it[b"BODY[]"]), {*it[b"FLAGS"]} - {rb"\Recent"}) for it in found)

    def expunge(self, folder):
        self.client.select_folder(folder)
        self.client.expunge()

    def renumber(self, folder):
        self.client.logout()
        validity = str(1000 + next(_serial))
        self.dovecot.admin("mailbox", "update", "-u", self.user, "--uid-validity", validity, folder)
        self.connect()
        assert self.client.folder_status(folder)[b"UIDVALIDITY"] == int(validity)

    def contents(self, folder):
        self.client.select_folder(folder, readonly=True)
        found = self.client.fetch(self.client.search(), ["FLAGS", "BODY.PEEK[]"])
        return {subject_of(parts[b"BODY[]"]): parts[b"FLAGS"] for parts in found.values()}
