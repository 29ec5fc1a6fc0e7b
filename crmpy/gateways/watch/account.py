"""What the watcher needs from a place that holds folders of mail."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from crmpy.gateways.watch.roles import Role


class Folder(NamedTuple):
    name: str
    role: Role
    # Among folders of one role, the lowest is the main one.
    rank: int
    # Keys mean nothing across generations. A renamed folder keeps its generation.
    generation: int
    # Changes whenever the contents do. None if that cannot be promised.
    stamp: str | None

    @property
    def is_inbox(self) -> bool:
        return self.name.upper() == "INBOX"


class Entry(NamedTuple):
    # Stays the same for as long as the message stays in the folder.
    key: bytes
    # Where to read it now.
    locator: bytes


class Account(Protocol):
    """Methods that take locators leave out the messages that have gone meanwhile."""

    name: str

    def folders(self) -> list[Folder]: ...

    def entries(self, folder: Folder) -> Iterator[Entry]:
        """The messages that are not flagged as deleted, perhaps with repeats."""

    def heads(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """(locator, enough of the message for its fingerprint)."""

    def messages(self, folder: Folder, locators: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """(locator, whole message)."""

    def move_unread(self, folder: Folder, locators: Sequence[bytes], target: Folder) -> int:
        """Move those that nobody has read yet, and count them."""

    def wait(self, seconds: float) -> None:
        """Return after that long, or sooner if the inbox changes."""

    def close(self) -> None:
        """Drop any connection. The next call makes a new one."""
