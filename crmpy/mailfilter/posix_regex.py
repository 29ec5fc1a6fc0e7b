"""CRM114's regexes: POSIX extended syntax with TRE's additions, matching leftmost-longest.

Importing `regex` takes longer than filtering a message. So it waits until a text holds what
every match must hold, and patterns of fixed length, such as most addresses, never need it.
"""

from __future__ import annotations

from time import process_time

from crmpy.errors import SettingsError
from crmpy.mailfilter.posix_syntax import Piece, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from regex import Pattern

    Found = TypeVar("Found")

Span = tuple[int, int]

# Thousands of times what a sound regex needs, and not long enough to back up a mail queue.
MOST_SECONDS = 1.0
# What a rule still gets after those before it have used up the time.
LEAST_SECONDS = 0.02
# After this many, importing `regex` is quicker than going on.
_MOST_NEAR_MISSES = 1000


class RegexTimeoutError(Exception):
    """A regex backtracked for too long. It is no CrmpyError, since only one message is affected."""


class TimeBudget:
    """The processor time that the regexes of one list share on one message."""

    def __init__(self, multiple: float = 1) -> None:
        self._left = multiple * MOST_SECONDS

    def start_rule(self) -> None:
        self._left = max(self._left, LEAST_SECONDS)

    def spend(self, search: Callable[[float], Found]) -> Found:
        """`search` takes its timeout."""
        if self._left <= 0:
            raise RegexTimeoutError
        started = process_time()
        try:
            return search(self._left)
        except TimeoutError:
            raise RegexTimeoutError from None
        finally:
            self._left -= process_time() - started


class PosixPattern:
    """A checked pattern. `where` names its setting or file in a SettingsError.

    With `by_line` (CRM114's nomultiline), `.` stops at line ends and `^` and `$` match there.
    Without `caret_matches`, as in OSB's and Winnow's token patterns, `^` matches nowhere.
    `fixed_length` is the length of every match of a plain string of characters, else 0.
    """

    def __init__(
        self,
        pattern: bytes,
        by_line: bool = False,
        where: str = "pattern",
        caret_matches: bool = True,
    ) -> None:
        self._name = f"{where}: the regex {pattern.decode('latin-1')!r}"
        try:
            self._pieces = parse(pattern, by_line, caret_matches)
        except ValueError as error:
            raise SettingsError(f"{self._name} {error}") from None
        self._offset, self._literal = _required_literal(self._pieces)
        fixed = self._literal and all(piece.members for piece in self._pieces)
        self.fixed_length = len(self._pieces) if fixed else 0
        self._compiled: dict[bool, Pattern[bytes]] = {}

    def check(self) -> None:
        """Raise now the SettingsError that only some text might bring out later."""
        self._regex(longest=True)

    def found_in(self, text: bytes, budget: TimeBudget | None = None) -> bool:
        return self._search(text, 0, False, budget or TimeBudget()) is not None

    def search(self, text: bytes, start: int = 0, budget: TimeBudget | None = None) -> Span | None:
        """The first match. As in CRM114, what lies before `start` is not seen."""
        return self._search(text, start, True, budget or TimeBudget())

    def spans(self, text: bytes, budget: TimeBudget | None = None) -> list[Span]:
        """Every match that is not empty, each search starting where the last match ended."""
        if self._literal not in text:
            return []
        # A token pattern matches all through a text, which may be megabytes long.
        budget = budget or TimeBudget(1 + len(text) / (1 << 19))
        if not self.fixed_length and not any(piece.looks_back for piece in self._pieces):
            find = self._regex(longest=True).finditer
            spans = budget.spend(lambda left: [match.span() for match in find(text, timeout=left)])
            return [span for span in spans if span[0] < span[1]]
        spans, start = [], 0
        while start < len(text) and (found := self.search(text, start, budget)):
            if found[0] < found[1]:
                spans.append(found)
            start = max(found[1], found[0] + 1)
        return spans

    def _search(self, text: bytes, start: int, longest: bool, budget: TimeBudget) -> Span | None:
        for _ in range(_MOST_NEAR_MISSES if self.fixed_length else 0):
            start = text.find(self._literal, start + self._offset) - self._offset
            window = text[start : start + self.fixed_length]
            if start < 0 or len(window) < self.fixed_length:
                return None
            if all(byte in piece.members for byte, piece in zip(window, self._pieces, strict=True)):
                return start, start + self.fixed_length
            start += 1
        if text.find(self._literal, start) < 0:
            return None
        search = self._regex(longest).search
        match = budget.spend(lambda left: search(memoryview(text)[start:], timeout=left))
        return (start + match.start(), start + match.end()) if match else None

    def _regex(self, longest: bool) -> Pattern[bytes]:
        """Without `longest`, it only tells whether there is a match."""
        if longest not in self._compiled:
            import regex

            pieces = self._pieces if longest else _without_leading_repeat(self._pieces)
            # Asking for the longest match would undo a lazy repeat.
            posix = longest and not any(piece.lazy for piece in pieces)
            source = b"".join(piece.source for piece in pieces)
            try:
                self._compiled[longest] = regex.compile(source, regex.POSIX if posix else 0)
            except (regex.error, RecursionError) as error:
                raise SettingsError(f"{self._name} cannot be used: {error}") from None
        return self._compiled[longest]


def _without_leading_repeat(pieces: list[Piece]) -> list[Piece]:
    """`.*@example` is found wherever `@example` is, but takes quadratic time on a long line."""
    if len(pieces) > 1 and pieces[0].members and pieces[1].operator in (b"*", b"+"):
        return pieces[: pieces[1].operator == b"+"] + pieces[2:]
    return pieces


def _required_literal(pieces: list[Piece]) -> tuple[int, bytes]:
    """The longest run of bytes that every match holds, and the index of its first piece."""
    best, run, depth = (0, b""), b"", 0
    for index, piece in enumerate(pieces):
        depth += piece.operator in (b"(", b"(?:")
        depth -= piece.operator == b")"
        if depth == 0 and piece.operator == b"|":
            return 0, b""
        repeated = index + 1 < len(pieces) and pieces[index + 1].repeats
        run = run + piece.members if len(piece.members) == 1 and not depth and not repeated else b""
        if len(run) > len(best[1]):
            best = index + 1 - len(run), run
    return best
