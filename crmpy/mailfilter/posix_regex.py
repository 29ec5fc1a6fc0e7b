"""CRM114's regexes: POSIX extended syntax with TRE's additions, matching leftmost-longest.

Importing `regex` takes longer than filtering a message. So it waits until a text holds what
every match must hold, and patterns of fixed length, such as most addresses, never need it.
"""

from __future__ import annotations

from crmpy.errors import SettingsError
from crmpy.mailfilter.posix_syntax import Piece, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from regex import Pattern

# Thousands of times what a sound regex needs, and not long enough to back up a mail queue.
MOST_SECONDS = 1.0
# After this many, importing `regex` is quicker than going on.
_MOST_NEAR_MISSES = 1000


class RunawayError(SettingsError):
    """A regex backtracked for too long on some text."""


class PosixPattern:
    """A checked pattern. A search that backtracks for MOST_SECONDS raises RunawayError.

    `fixed_length` is the length of every match of a plain string of characters, else 0.
    """

    def __init__(self, pattern: bytes, by_line: bool, where: str, caret_matches: bool) -> None:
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

    def found_in(self, text: bytes) -> bool:
        return self._search(text, 0, longest=False) is not None

    def search(self, text: bytes, start: int = 0) -> tuple[int, int] | None:
        """The span of the first match. As in CRM114, what lies before `start` is not seen."""
        return self._search(text, start, longest=True)

    def spans(self, text: bytes) -> list[tuple[int, int]]:
        """Every match that is not empty, each search starting where the last match ended."""
        if self._literal not in text:
            return []
        if not self.fixed_length and not any(piece.looks_back for piece in self._pieces):
            try:
                matches = self._regex(longest=True).finditer(text, timeout=MOST_SECONDS)
                return [span for match in matches if (span := match.span())[0] < span[1]]
            except TimeoutError:
                raise self._runaway() from None
        spans, start = [], 0
        while start < len(text) and (found := self.search(text, start)):
            if found[0] < found[1]:
                spans.append(found)
            start = max(found[1], found[0] + 1)
        return spans

    def _search(self, text: bytes, start: int, longest: bool) -> tuple[int, int] | None:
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
        try:
            match = self._regex(longest).search(memoryview(text)[start:], timeout=MOST_SECONDS)
        except TimeoutError:
            raise self._runaway() from None
        return (start + match.start(), start + match.end()) if match else None

    def _regex(self, longest: bool) -> Pattern[bytes]:
        if longest not in self._compiled:
            import regex

            # Asking for the longest match would undo a lazy repeat.
            posix = longest and not any(piece.lazy for piece in self._pieces)
            source = b"".join(piece.source for piece in self._pieces)
            try:
                self._compiled[longest] = regex.compile(source, regex.POSIX if posix else 0)
            except (regex.error, RecursionError) as error:
                raise SettingsError(f"{self._name} cannot be used: {error}") from None
        return self._compiled[longest]

    def _runaway(self) -> RunawayError:
        return RunawayError(f"{self._name} took over {MOST_SECONDS:g} s on one text: simplify it")


def compile_posix(
    pattern: bytes, by_line: bool = False, where: str = "pattern", caret_matches: bool = True
) -> PosixPattern:
    """With `by_line` (CRM114's nomultiline), `.` stops at line ends and `^` and `$` match there.

    `where` names the setting or file in a SettingsError. OSB and Winnow find their tokens
    without `caret_matches`: there, `^` matches nowhere.
    """
    return PosixPattern(pattern, by_line, where, caret_matches)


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
