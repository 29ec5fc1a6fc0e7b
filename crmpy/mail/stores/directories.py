"""The stores that keep a file for each message, and its marks in the file's name or beside it."""

import os
from bisect import bisect
from functools import lru_cache

from crmpy.mail.stores.marks import NO_MARKS, Marks
from crmpy.mail.stores.proton import proton_export

MAILDIR_PARTS = ("cur", "new")
_LONGEST_LIST = 1 << 20


class Directory:
    """The kind of store that a directory's files are in."""

    def __init__(self, path: str) -> None:
        above, name = os.path.split(os.path.abspath(path))
        self._is_maildir = name in MAILDIR_PARTS and any(
            os.path.isdir(os.path.join(above, other)) for other in ("cur", "tmp")
        )
        self._is_new = name == "new"
        self._keywords = _dovecot_keywords(above) if self._is_maildir else {}
        self._marks_by_flags: dict[str | None, Marks] = {}
        sequences = _lines(os.path.join(path, ".mh_sequences"))
        self._is_mh = sequences is not None
        self._unseen = _sequence(sequences or [], "unseen")
        self.proton = proton_export(path)
        self.thunderbird = None
        if self._is_maildir and (os.path.exists(above + ".msf") or "/ImapMail/" in above):
            from crmpy.mail.stores.thunderbird import ThunderbirdFolder

            self.thunderbird = ThunderbirdFolder(above)

    def holds_one(self, name: str) -> bool:
        """Such a file may start with a `From ` line and quote another without being an mbox."""
        return self._is_maildir or name[-4:].lower() == ".eml" or (self._is_mh and name.isdigit())

    def marks(self, name: str) -> Marks:
        """Messages may share the result: do not change it."""
        if self._is_maildir:
            unique, _, info = name.rpartition("2,")
            # Where file names cannot hold a colon, programs write ; or ! in its place.
            flags = info if unique.endswith((":", ";", "!")) else None
            return self._marks_by_flags.get(flags) or self._maildir_marks(flags)
        if self.proton and name.lower().endswith(".eml"):
            return self.proton.marks(name)
        # MH removes a message by putting one of these before its number.
        deleted = name.startswith((",", "#")) and name[1:].isdigit()
        if not (deleted or (self._is_mh and name.isdecimal())):
            return NO_MARKS
        marks = Marks()
        marks.deleted = deleted
        marks.seen = None if deleted else bisect(self._unseen, int(name)) % 2 == 0
        return marks

    def _maildir_marks(self, info: str | None) -> Marks:
        marks = self._marks_by_flags[info] = Marks()
        if info is None:
            marks.seen = False if self._is_new else None
            return marks
        flags = info.partition(",")[0].partition(".")[0]
        marks.set_letters(flags, seen="S", deleted="T", draft="D", answered="R", flagged="F")
        marks.set_keywords([self._keywords[flag] for flag in flags if flag in self._keywords])
        return marks


directory_at = lru_cache(8)(Directory)


def _lines(path: str) -> list[str] | None:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_LONGEST_LIST).replace("\n ", " ").splitlines()
    except OSError:
        return None


def _dovecot_keywords(maildir: str) -> dict[str, str]:
    """The keyword that each of the flags a to z stands for."""
    letters = {str(number): chr(ord("a") + number) for number in range(26)}
    lines = map(str.split, _lines(os.path.join(maildir, "dovecot-keywords")) or ())
    return {letters[words[0]]: words[1] for words in lines if words[1:] and words[0] in letters}


def _sequence(lines: list[str], name: str) -> list[int]:
    """Where the runs of an MH sequence start and stop: `unseen: 3 7-9` gives 3, 4, 7, 10."""
    spans = []
    for line in lines:
        for span in line.split()[1:] if line.startswith(name + ":") else ():
            first, _, last = span.partition("-")
            if first.isdecimal() and (last or first).isdecimal() and len(span) < 20:
                spans.append((int(first), int(last or first) + 1))
    edges: list[int] = []
    for start, stop in sorted(spans):
        if edges and start <= edges[-1]:
            edges[-1] = max(edges[-1], stop)
        elif start < stop:
            edges += start, stop
    return edges
