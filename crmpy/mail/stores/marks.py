"""A message as it comes out of a store, and what that store says of it."""


class Marks:
    """`seen` is None where the store does not say. `date` is the Unix time of arrival.

    Only a store that has labels in place of folders sets `inbox` and `trash`.
    """

    deleted = spam = trash = draft = sent = inbox = answered = flagged = False
    seen: bool | None = None
    labels: tuple[str, ...] = ()
    date: int | None = None
    # An export from Gmail or Proton has every folder's mail in one place, and labels to part it.
    mixed = False
    # The store keeps mail that has left the folder, and its list of what is still there is lost.
    may_have_left = False

    def __repr__(self) -> str:
        return f"Marks({vars(self)})"

    def set_bits(self, bits: int, **masks: int) -> None:
        vars(self).update({name: bool(bits & mask) for name, mask in masks.items()})

    def set_letters(self, letters: str, **wanted: str) -> None:
        vars(self).update({name: letter in letters for name, letter in wanted.items()})

    def set_keywords(self, keywords: list[str]) -> None:
        """IMAP's keywords (RFC 9051, 2.3.2), and Thunderbird's older spellings."""
        self.labels = tuple(keywords)
        words = {word.lower().lstrip("$") for word in keywords}
        self.spam = (self.spam or "junk" in words) and not words & {"notjunk", "nonjunk"}


NO_MARKS = Marks()


class Stored:
    """A message with its store's framing and compression taken off.

    `v1_bytes` is the copy as the first release knew it, where that differs: give it to Lesson.
    """

    __slots__ = ("marks", "message", "source", "v1_bytes")

    def __init__(
        self, source: str, message: bytes, marks: Marks = NO_MARKS, v1_bytes: bytes | None = None
    ) -> None:
        self.source = source
        self.message = message
        self.marks = marks
        self.v1_bytes = v1_bytes
