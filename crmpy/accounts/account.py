"""What the watcher needs from a place that holds folders of mail."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from crmpy.accounts.roles import OTHER_ACCOUNT_RANK, Role
from crmpy.errors import InputError, SettingsError
from crmpy.mail.stores.marks import Marks


class Folder(NamedTuple):
    name: str
    role: Role
    # Among folders of one role, the lowest is the main one.
    rank: int
    # Keys mean nothing across generations. A renamed folder keeps its generation.
    # None if the folder cannot be opened just now.
    generation: int | None
    # Changes whenever the contents do. None if that cannot be promised.
    stamp: str | None
    # Where keys rise with each arrival, no message that is here now has a higher one.
    last_key: bytes | None = None
    # IMAP's mailbox attributes, in lower case.
    attributes: Collection[bytes] = ()

    @property
    def is_inbox(self) -> bool:
        return self.name.upper() == "INBOX"

    def can_take(self, role: Role) -> bool:
        """Whether the inbox's mail may be filed here."""
        return self.role == role and self.rank != OTHER_ACCOUNT_RANK


class MessageRef(NamedTuple):
    # Stays the same for as long as the message stays in the folder.
    key: bytes
    # Where to read it now.
    locator: bytes


class Transfer(NamedTuple):
    """A message that is to be moved."""

    locator: bytes
    # Its copy in the target folder, if a move that was cut short may have left one.
    copy: bytes | None = None
    # If it is going back, the locator that it had in the target folder.
    old_locator: bytes | None = None


class AccountError(SettingsError):
    """Trouble with a whole account, which lasts until the user takes the next step."""

    def __init__(self, account: str, cause: str, next_step: str) -> None:
        super().__init__(account, cause, next_step)
        self.cause, self.next_step = cause, next_step

    def __str__(self) -> str:
        return ": ".join(self.args)


class Refused(InputError):
    """One folder or message cannot be read or changed, though the rest of the account can."""


class Account(Protocol):
    """Methods that take locators leave out the messages that have gone, or cannot be read.

    Those that take a folder raise Refused if the trouble is with all of it.
    """

    name: str
    # Whose mail it is, for the history.
    recipient: str
    # Each folder or message that had to be left out, and why. The caller empties it.
    skipped: dict[str, str]

    def folders(self) -> list[Folder]:
        """Those that take no part may come with no generation."""

    def status(self, folder: Folder) -> Folder:
        """The folder with its generation, stamp and last key as they are now."""

    def listing(self, folder: Folder) -> Iterator[MessageRef]:
        """The messages that are not flagged as deleted, perhaps with repeats."""

    def unread_since(self, folder: Folder, start: float) -> Iterator[MessageRef]:
        """At least those that are unread and came after `start`. `marks` has the last word."""

    def marks(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, Marks]]:
        """(locator, its flags and its time of arrival)."""

    def heads(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """(locator, enough of the message for its fingerprint and its recipients)."""

    def messages(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """(locator, whole message). A file that is not mail comes as an empty message."""

    def move_unread(self, folder: Folder, mail: Sequence[Transfer], target: Folder) -> list[bytes]:
        """Move those that nobody has read yet, and give their locators."""

    def create_folder(self, name: str) -> None: ...

    def wait(self, seconds: float) -> None:
        """Return after that long, or sooner if the inbox changes."""

    def close(self) -> None:
        """Drop any connection. The next call makes a new one."""


def from_modified_utf7(name: str) -> str:
    """A folder's name as IMAP spells it (RFC 3501, 5.1.3). A bare `&`, as in R&D, stays."""

    def decode(run: re.Match[str]) -> str:
        utf7 = f"+{run[1].replace(',', '/')}-".encode()
        return (utf7.decode("utf-7", "ignore") or run[0]) if run[1] else "&"

    return re.sub("&([A-Za-z0-9+,]*)-", decode, name)
