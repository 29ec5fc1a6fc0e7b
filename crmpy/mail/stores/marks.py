"""What a store says of a message, and the stores that say it in a file's name or folder."""

import os
from functools import lru_cache

MAILDIR_PARTS = ("cur", "new")
_LONGEST_LIST = 1 << 20


class Marks:
    """`seen` is None where the store does not say. `date` is the Unix time of arrival.

    Only a store that has labels in place of folders sets `inbox` and `trash`.
    """

    deleted = spam = trash = draft = sent = inbox = answered = flagged = False
    seen: bool | None = None
    labels: tuple[str, ...] = ()
    date: int | None = None
    # In a Google Takeout, every folder's mail is in one file.
    mixed = False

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

    `former` is the copy as a version 1 ledger knew it, where that differs: give it to Lesson.
    """

    __slots__ = ("former", "marks", "message", "source")

    def __init__(
        self, source: str, message: bytes, marks: Marks = NO_MARKS, former: bytes | None = None
    ) -> None:
        self.source = source
        self.message = message
        self.marks = marks
        self.former = former


def _lines(path: str) -> list[str] | None:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_LONGEST_LIST).replace("\n ", " ").splitlines()
    except OSError:
        return None


class Folder:
    """The kind of store that a directory's files are in."""

    def __init__(self, path: str) -> None:
        above, name = os.path.split(os.path.abspath(path))
        self._is_maildir = name in MAILDIR_PARTS and any(
            os.path.isdir(os.path.join(above, other)) for other in ("cur", "tmp")
        )
        self._is_new = name == "new"
        self.is_thunderbirds = self._is_maildir and os.path.exists(above + ".msf")
        listed = _lines(os.path.join(above, "dovecot-keywords")) if self._is_maildir else None
        pairs = (line.partition(" ") for line in listed or ())
        letters = {str(number): chr(ord("a") + number) for number in range(26)}
        self._keywords = {letters[at]: word for at, _, word in pairs if at in letters}
        sequences = _lines(os.path.join(path, ".mh_sequences"))
        self._is_mh = sequences is not None
        self._unseen = _sequence(sequences or [], "unseen")

    def holds_one(self, name: str) -> bool:
        """Such a file may start with a `From ` line and quote another without being an mbox."""
        return self._is_maildir or name[-4:].lower() == ".eml" or (self._is_mh and name.isdigit())

    def marks(self, name: str) -> Marks:
        if self._is_maildir:
            return self._maildir_marks(name)
        # MH removes a message by putting one of these before its number.
        deleted = name.startswith((",", "#")) and name[1:].isdigit()
        if not (deleted or (self._is_mh and name.isdecimal())):
            return NO_MARKS
        marks = Marks()
        marks.deleted = deleted
        marks.seen = None if deleted else int(name) not in self._unseen
        return marks

    def _maildir_marks(self, name: str) -> Marks:
        unique, _, flags = name.rpartition("2,")
        marks = Marks()
        # Where file names cannot hold a colon, programs write ; or ! in its place.
        if not unique.endswith((":", ";", "!")):
            marks.seen = False if self._is_new else None
            return marks
        flags = flags.partition(",")[0].partition(".")[0]
        marks.seen, marks.deleted, marks.draft = "S" in flags, "T" in flags, "D" in flags
        marks.answered, marks.flagged = "R" in flags, "F" in flags
        if self._keywords and not flags.isupper():
            marks.set_keywords([self._keywords[flag] for flag in flags if flag in self._keywords])
        return marks


def _sequence(lines: list[str], name: str) -> set[int]:
    """The numbers in a line such as `unseen: 3 7-9`."""
    numbers: set[int] = set()
    for line in lines:
        for span in line.split()[1:] if line.startswith(name + ":") else ():
            first, _, last = span.partition("-")
            if first.isdecimal() and (last or first).isdecimal() and len(span) < 20:
                room = _LONGEST_LIST - len(numbers)
                numbers.update(range(int(first), int(last or first) + 1)[:room])
    return numbers


folder_at = lru_cache(8)(Folder)
