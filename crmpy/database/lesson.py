"""One thing that a user tells the filter, and what can come of it."""

from crmpy.mail.identity.abridge import abridge
from crmpy.mail.identity.digest import identify

LEARNED, RELABELLED, KNOWN = "learned", "relabelled", "already known"
FORGOTTEN, UNKNOWN = "forgotten", "never trained"


class Lesson:
    """This message is spam, is good mail or, with None, is to be forgotten.

    Another filter's wrapper is taken off, unless `verbatim`. `former` is the copy with its store's
    framing, from `Stored`. `former_identity` is what a version 1 ledger calls this copy, if that
    differs. Pass `identity` only with a message that has been through a Lesson already.
    """

    __slots__ = ("former_identity", "identity", "message", "spam")

    def __init__(
        self,
        message: bytes,
        spam: bool | None,
        identity: bytes | None = None,
        *,
        former: bytes | None = None,
        verbatim: bool = False,
    ) -> None:
        self.former_identity: bytes | None = None
        if not identity:
            original, identity, self.former_identity = identify(message, former)
            message = abridge(message if verbatim else original)
        self.identity = identity
        self.message = message
        self.spam = spam if spam is None else bool(spam)
