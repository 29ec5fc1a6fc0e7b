"""The mail on a mock server, and what its user can do to it."""

import itertools
import re
import threading
import time
from dataclasses import dataclass, field

_serial = itertools.count(1000)


@dataclass(eq=False)
class MockMessage:
    text: bytes
    flags: set[str]
    arrived: float
    id: int = field(default_factory=_serial.__next__)


@dataclass
class MockFolder:
    attributes: str = ""
    messages: dict[int, MockMessage] = field(default_factory=dict)
    # \Deleted belongs to one folder, also where folders are labels.
    deleted: set[int] = field(default_factory=set)
    uidvalidity: int = field(default_factory=_serial.__next__)
    uidnext: int = 1
    modseq: int = 1

    def uid_of(self, message):
        return next((uid for uid, it in self.messages.items() if it is message), None)

    def add(self, message):
        if not (uid := self.uid_of(message)):
            uid, self.uidnext, self.modseq = self.uidnext, self.uidnext + 1, self.modseq + 1
            self.messages[uid] = message
        return uid

    def discard(self, message):
        if uid := self.uid_of(message):
            del self.messages[uid]
            self.deleted.discard(uid)
            self.modseq += 1


class MockAccount:
    def __init__(self, provider):
        self.provider = provider
        self.folders = {"INBOX": MockFolder()}
        self.folders |= {name: MockFolder(marks) for name, marks in provider.folders.items()}
        self.lock = threading.RLock()

    def create(self, folder):
        self.folders.setdefault(folder, MockFolder())

    def deliver(self, text, folder="INBOX", flags=(), arrived=None):
        """The message that it gives is what the other methods take."""
        message = MockMessage(re.sub(rb"\r?\n", b"\r\n", text), set(flags), arrived or time.time())
        self.put(message, folder)
        return message

    def put(self, message, folder):
        """Copy it there, or give it that label. Gives its UID there."""
        provider = self.provider
        with self.lock:
            self.create(folder)
            # Gmail's Spam and Trash take every other label away.
            bins = provider.junk, provider.trash
            if provider.has_labels:
                for name in self.folders if folder in bins else bins:
                    if name != folder:
                        self.folders[name].discard(message)
            if provider.all_mail and not (provider.has_labels and folder in bins):
                self.folders[provider.all_mail].add(message)
            return self.folders[folder].add(message)

    def move(self, message, source, target):
        with self.lock:
            uid = self.put(message, target)
            if source != self.provider.all_mail:
                self.folders[source].discard(message)
            return uid

    def delete(self, message):
        with self.lock:
            for folder in self.folders.values():
                folder.discard(message)

    def set_flags(self, message, *flags):
        with self.lock:
            message.flags = set(flags)
            for folder in self.folders.values():
                folder.modseq += bool(folder.uid_of(message))

    def contents(self, folder):
        with self.lock:
            return list(self.folders[folder].messages.values())

    def visible(self, folder):
        """The UIDs that a client is shown."""
        return list(self.folders[folder].messages)[-(self.provider.window or 0) :]
