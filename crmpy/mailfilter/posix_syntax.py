"""Translating TRE's syntax, piece by piece, into that of the `regex` library."""

MOST_REPEATS = 255  # TRE's limit on one bound
MOST_EXPANSION = 100_000  # `regex` unrolls bounds, so nested ones multiply

_EVERY_BYTE = bytes(range(256))
_DIGIT, _UPPER, _LOWER = _EVERY_BYTE[48:58], _EVERY_BYTE[65:91], _EVERY_BYTE[97:123]
_ALNUM, _GRAPH, _SPACE = _DIGIT + _UPPER + _LOWER, _EVERY_BYTE[33:127], b"\t\n\v\f\r "
_CLASSES = {
    b"alnum": _ALNUM,
    b"alpha": _UPPER + _LOWER,
    b"blank": b"\t ",
    b"cntrl": _EVERY_BYTE[:32] + b"\x7f",
    b"digit": _DIGIT,
    b"graph": _GRAPH,
    b"lower": _LOWER,
    b"print": b" " + _GRAPH,
    b"punct": _GRAPH.translate(None, _ALNUM),
    b"space": _SPACE,
    b"upper": _UPPER,
    b"xdigit": _DIGIT + b"ABCDEFabcdef",
}
_SHORTHANDS = {b"d": _DIGIT, b"s": _SPACE, b"w": _ALNUM + b"_"}
_CONTROLS = {b"a": b"\a", b"e": b"\x1b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_BOUNDARIES = {b"<": rb"\m", b">": rb"\M", b"b": rb"\b", b"B": rb"\B"}
_LINE_START = rb"(?<![^\n])"
_LINE_END = rb"(?![^\n])"


class Piece:
    """Either one byte out of `members`, or an operator."""

    __slots__ = ("members", "operator", "repeats")

    def __init__(self, operator: bytes = b"", members: bytes = b"", repeats: bool = False) -> None:
        self.operator = operator
        self.members = members
        self.repeats = repeats

    @property
    def source(self) -> bytes:
        return self.operator or b"[%s]" % b"".join(b"\\x%02x" % byte for byte in self.members)

    @property
    def lazy(self) -> bool:
        return self.repeats and self.operator[1:].endswith(b"?")

    @property
    def looks_back(self) -> bool:
        return self.operator in (rb"\A", _LINE_START, *_BOUNDARIES.values())


def parse(pattern: bytes, by_line: bool, caret_matches: bool) -> list[Piece]:
    """A ValueError's text ends the sentence "the regex ..."."""
    return _Parser(pattern, by_line, caret_matches).parse()


class _Parser:
    def __init__(self, pattern: bytes, by_line: bool, caret_matches: bool) -> None:
        self.rest = pattern
        self.by_line = by_line
        self.caret_matches = caret_matches
        self.any_case = False
        self.pieces: list[Piece] = []
        self.open_groups: list[tuple[bool, int]] = []  # the case rule and expansion outside each
        self.expansion = 0  # of the innermost group so far
        self.last_expansion = 0

    def parse(self) -> list[Piece]:
        while self.rest:
            self.read_piece(self.take(1))
        if self.open_groups:
            raise ValueError("has a ( that is never closed")
        return self.pieces

    def take(self, count: int) -> bytes:
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def skip(self, prefix: bytes) -> bool:
        return self.rest.startswith(prefix) and bool(self.take(len(prefix)))

    def take_until(self, closer: bytes) -> bytes:
        inside, found, self.rest = self.rest.partition(closer)
        if not found:
            raise ValueError(f"lacks a closing {closer.decode()}")
        return inside

    def add(self, piece: Piece, expansion: int = 1) -> None:
        self.pieces.append(piece)
        self.last_expansion = expansion
        self.expansion += expansion
        if self.expansion > MOST_EXPANSION:
            raise ValueError("repeats too much")

    def add_set(self, members: bytes, negated: bool = False) -> None:
        if self.any_case:
            members += members.swapcase()
        if negated:
            members = _EVERY_BYTE.translate(None, members)
        self.add(Piece(members=members) if members else Piece(b"(?!)"))

    def read_piece(self, char: bytes) -> None:
        if char == b"\\":
            self.read_escape(self.take(1))
        elif char == b"[":
            self.read_bracket()
        elif char == b"(":
            self.open_group()
        elif char == b")" and self.open_groups:
            inner = self.expansion
            self.any_case, self.expansion = self.open_groups.pop()
            self.add(Piece(b")"), inner)
        elif char in b"*+?{":
            self.read_repeat(char)
        elif char == b".":
            self.add_set(b"\n" if self.by_line else b"", negated=True)
        elif char == b"^" and not self.caret_matches:
            self.add_set(b"")
        elif char == b"^":
            self.add(Piece(_LINE_START if self.by_line else rb"\A"))
        elif char == b"$":
            self.add(Piece(_LINE_END if self.by_line else rb"\Z"))
        elif char == b"|":
            self.add(Piece(b"|"))
        else:
            self.add_set(char)

    def open_group(self) -> None:
        if self.skip(b"?i)"):
            self.any_case = True
        elif self.skip(b"?-i)"):
            self.any_case = False
        else:
            self.open_groups.append((self.any_case, self.expansion))
            self.expansion = 0
            ignores_case = self.skip(b"?i:")
            self.any_case |= ignores_case
            self.add(Piece(b"(?:" if ignores_case or self.skip(b"?:") else b"("))
            if self.rest.startswith(b"?"):
                raise ValueError("has a (? group other than (?:, (?i: or (?i)")

    def read_repeat(self, operator: bytes) -> None:
        least, most = int(operator == b"+"), 1
        if operator == b"{":
            inside = self.take_until(b"}")
            bounds = [bound for bound in inside.split(b",", 1) if bound]
            if not bounds or not all(bound.isdigit() and len(bound) < 9 for bound in bounds):
                raise ValueError("has a { } that is no count; approximate matching is unsupported")
            least, most = int(bounds[0]), int(bounds[-1])
            if not least <= most <= MOST_REPEATS:
                raise ValueError(f"has counts that are out of order or above {MOST_REPEATS}")
            operator = b"{%s}" % inside
        operator += b"?" * self.skip(b"?")
        if self.pieces and self.pieces[-1].repeats:
            raise ValueError("has two repeats in a row")
        # To TRE, a repeat of nothing is nothing.
        if self.pieces and self.pieces[-1].operator not in (b"(", b"(?:", b"|"):
            # `regex` makes a copy for each required repeat, and one for the rest.
            self.add(Piece(operator, repeats=True), self.last_expansion * max(most - 1, least))

    def read_escape(self, char: bytes) -> None:
        if not char:
            raise ValueError("ends in a backslash")
        if char.lower() in _SHORTHANDS:
            self.add_set(_SHORTHANDS[char.lower()], negated=char.isupper())
        elif char in _BOUNDARIES:
            self.add(Piece(_BOUNDARIES[char]))
        elif char.isdigit():
            self.add(Piece(b"\\g<%s>" % char))
        elif char == b"Q":
            quoted, _, self.rest = self.rest.partition(b"\\E")
            for byte in quoted:
                self.add_set(bytes([byte]))
        elif char == b"x":
            digits = self.take_until(b"}") if self.skip(b"{") else self.take(2)
            if not digits or digits.strip(_CLASSES[b"xdigit"]) or int(digits, 16) > 255:
                raise ValueError("has a \\x that is no byte in hexadecimal")
            self.add_set(bytes([int(digits, 16)]))
        else:
            self.add_set(_CONTROLS.get(char, char))

    def read_bracket(self) -> None:
        negated = self.skip(b"^")
        members = b""
        while not (members and self.skip(b"]")):
            if not self.rest:
                raise ValueError("lacks a closing ]")
            if self.skip(b"[:"):
                if (name := self.take_until(b":]")) not in _CLASSES:
                    raise ValueError("names an unknown character class")
                members += _CLASSES[name]
            elif self.rest.startswith((b"[.", b"[=")):
                raise ValueError("has a collating element, which CRM114 does not take either")
            elif self.rest[1:2] == b"-" and self.rest[2:3] not in b"]":
                first, _, last = self.take(3)
                if first > last:
                    raise ValueError("has a range that runs backwards")
                members += _EVERY_BYTE[first : last + 1]
            else:
                members += self.take(1)
        self.add_set(members, negated)
