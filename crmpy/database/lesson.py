"""One thing that a user tells the filter, and what can come of it."""

from crmpy.mail.abridge import abridge
from crmpy.mail.identity import identity as identity_of

LEARNED, RELABELLED, KNOWN = "learned", "relabelled", "already known"
FORGOTTEN, UNKNOWN = "forgotten", "never trained"


class Lesson:
    """This message is spam, is good mail or, with None, is to be forgotten.

    Pass `identity` only with a message that has been abridged already.
    """

    __slots__ = ("identity", "message", "spam")

    def __init__(self, message: bytes, spam: bool | None, identity: bytes | None = None) -> None:
        self.identity = identity or identity_of(message)
        self.message = message if identity else abridge(message)
        self.spam = spam if spam is None else bool(spam)
