"""One thing that the filter is told about a message, and what can come of it."""

from __future__ import annotations

from crmpy.arguments import as_bytes, as_flag
from crmpy.mail.identity.abridge import abridge
from crmpy.mail.identity.digest import identities

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.arguments import Mail

LEARNED, RELABELLED, KNOWN = "learned", "relabelled", "already known"
FORGOTTEN, UNKNOWN = "forgotten", "never trained"
OWN_DIGEST = "left out as crmpy's own digest"

# The text to learn (None if that is the copy as given), its identity, and its older identities.
Digested = tuple[bytes | None, bytes, tuple[bytes, ...]]


class Lesson:
    """This message is spam, is good mail or, with None, is to be forgotten.

    A `guess` is a label that no person gave: it never overrules one that a person did. `source`
    names the message in errors. Another filter's wrapper is taken off, unless `verbatim`.
    `v1_bytes` is the copy with its store's framing, by which the first release knew it.
    Pass `identity` only with a message that has been through a Lesson already.

    The message is digested when first needed, so that bulk training can do that on other cores.
    `features` may hold the model's `extract(lesson.message)`, to spare doing it again.
    """

    __slots__ = (
        "_digested",
        "_framed",
        "_text",
        "_verbatim",
        "features",
        "guess",
        "source",
        "spam",
    )

    def __init__(
        self,
        message: Mail,
        spam: bool | None,
        identity: bytes | None = None,
        *,
        guess: bool = False,
        source: str = "a message",
        v1_bytes: bytes | None = None,
        verbatim: bool = False,
    ) -> None:
        self.spam = None if spam is None else as_flag(spam, "spam")
        self.guess = as_flag(guess, "guess")
        self.source = str(source)
        self.features = b""
        self._text = as_bytes(message)
        self._framed = v1_bytes
        self._verbatim = verbatim
        self._digested: Digested | None = (None, identity, ()) if identity else None

    @property
    def held(self) -> bytes:
        """The text that it holds now: as it was given, until it is digested."""
        return self._text

    @property
    def size(self) -> int:
        return len(self._text)

    def digest(self) -> Digested:
        if self._digested is None:
            original, identity, older = identities(self._text, self._framed)
            text = abridge(self._text if self._verbatim else original)
            self.take((None if text is self._text else text, identity, older))
        assert self._digested
        return self._digested

    def take(self, digested: Digested) -> None:
        """Take what `digest` gave in another process, or on another host."""
        self._digested, self._framed = digested, None
        if digested[0] is not None:
            self._text = digested[0]

    @property
    def message(self) -> bytes:
        """What is learned and kept: unwrapped, and abridged if large."""
        if not self._digested:
            self.digest()
        return self._text

    @property
    def identity(self) -> bytes:
        return (self._digested or self.digest())[1]

    @property
    def older_identities(self) -> tuple[bytes, ...]:
        """What earlier releases called this copy, where that differs."""
        return (self._digested or self.digest())[2]

    @property
    def identities(self) -> tuple[bytes, ...]:
        """All that a ledger may know it by, today's first."""
        _, identity, older = self._digested or self.digest()
        return identity, *older
