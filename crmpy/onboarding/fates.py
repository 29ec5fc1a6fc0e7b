"""What became of each folder's mail."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from crmpy.onboarding.source import Source, SourceFolder


class Fate(StrEnum):
    """The names, in lower case, are keys in --json."""

    LEARNED = "learned"
    LABELLED = "already trained"
    CONTACTS = "read for correspondents"
    LEFT_OUT = "left out"
    DELETED = "deleted"
    DRAFT = "draft"
    UNREAD = "unread"
    MARKED_SPAM = "marked as spam"
    MAY_HAVE_LEFT = "not in Thunderbird's index"
    NOT_MAIL = "not mail"
    OWN_FILING = "judged by this filter"
    KNOWN_SENDER = "from known senders"
    COPY = "also elsewhere"
    TOO_OLD = "too old to fit"
    MISFILED = "probably misfiled"


@dataclass
class FolderTally:
    source: Source
    folder: SourceFolder
    fates: Counter[Fate] = field(default_factory=Counter)
    # It was taken for good mail, but most of what it holds looks like spam.
    is_doubted: bool = False

    def name_of(self, location: str) -> str:
        """One of its messages, for an error."""
        return f"{location} of {self.folder.name}" if location.startswith("UID ") else location
