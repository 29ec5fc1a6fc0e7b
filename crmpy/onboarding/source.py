"""What `setup` needs from an account, whether it is on a server or on disk."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from crmpy.accounts.roles import Role


class Place(NamedTuple):
    """A folder, or in Google Takeout the label that stands for one."""

    name: str
    role: Role
    is_inbox: bool
    # The user gave it this role.
    is_chosen: bool


class Filed(NamedTuple):
    """Where a message lies, and what its store says of it."""

    place: Place
    # How to find it again.
    source: str
    # None where the store does not say.
    seen: bool | None = None
    arrived: float | None = None
    deleted: bool = False
    draft: bool = False
    marked_spam: bool = False


class Mail(NamedTuple):
    filed: Filed
    message: bytes
    # The copy with its store's framing, for `Lesson`.
    former: bytes | None = None


class Source(Protocol):
    name: str
    # In a few words, for the user.
    kind: str
    can_be_watched: bool

    def places(self) -> list[Place]: ...

    def heads(self, place: Place) -> Iterator[bytes]:
        """Enough of each message for its fingerprint and, in Sent, its whole header."""

    def read(self, place: Place, wanted: Callable[[Filed], bool]) -> Iterator[Mail]:
        """The wanted mail, the newest first where the store allows."""

    def close(self) -> None: ...
