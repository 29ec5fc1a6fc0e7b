"""What `setup` needs from an account, whether it is on a server or on disk."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from crmpy.accounts.roles import Role
from crmpy.mail.stores.marks import Marks
from crmpy.onboarding.examining import Examined


class SourceFolder(NamedTuple):
    """A folder, or in an export the label that stands for one."""

    name: str
    role: Role
    is_inbox: bool = False
    # The user gave it this role.
    is_chosen: bool = False
    # It only shows mail that lies elsewhere, as Gmail's Starred does.
    is_view: bool = False
    # It is left out because nothing says what it holds.
    is_unknown: bool = False


class Placement(NamedTuple):
    """Where a message lies, and what its store says of it. It is known before any download."""

    folder: SourceFolder
    # How to find it again, such as a file's name or "UID 7".
    location: str
    marks: Marks
    arrived: float | None
    # The same in each folder that shows the message. It may be empty unless `shows_copies`.
    key: bytes = b""
    # What `Downloads` knows it by. It is empty for mail on disk.
    download_key: str = ""
    # In bytes, on a server.
    size: int = 0


class FoundMessage(NamedTuple):
    placement: Placement
    message: bytes
    # The copy with its store's framing, for `Lesson`.
    v1_bytes: bytes | None = None
    # What an unfinished run made of it. `message` is then the text to learn.
    examined: Examined | None = None


class Source(Protocol):
    # As the user gave it, and as it is shown.
    account: str
    name: str
    # In a few words, for the user.
    kind: str
    can_be_watched: bool
    # In a tree of several accounts, as mbsync makes, the folder of each. `watch` takes those.
    inner_accounts: list[str]
    # One message may show in several folders, as with Gmail's labels. Set by `folders`.
    shows_copies: bool

    def folders(self) -> list[SourceFolder]: ...

    def read(
        self, folder: SourceFolder, wanted: Callable[[Placement], bool]
    ) -> Iterator[FoundMessage]:
        """The wanted mail, newest first where the store allows. Of sent mail, a header may do."""

    def close(self) -> None: ...
