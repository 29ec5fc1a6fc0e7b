# cython: wraparound=True
"""CSS's lengths and colours. The everyday forms are read here, and all others by tinycss2.

Each reader raises ValueError for a value that a browser would ignore.
"""

from math import cos, pi

from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.css import structs as css
from cython.cimports.crmpy.mail.work import Work

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinycss2.ast import Node  # type: ignore[import-untyped]

Quantity = tuple[int, float]

WINDOW = css.WINDOW_WIDTH, css.WINDOW_HEIGHT
_MOST_BRACKETS = 50
_LARGEST = 1e7
_PIXELS = {
    b"px": 1, b"pt": 96 / 72, b"pc": 16, b"in": 96, b"cm": 96 / 2.54, b"mm": 96 / 25.4,
    b"q": 96 / 101.6, b"vw": css.WINDOW_WIDTH / 100, b"vh": css.WINDOW_HEIGHT / 100,
    b"vmax": css.WINDOW_WIDTH / 100, b"vmin": css.WINDOW_HEIGHT / 100,
    b"vi": css.WINDOW_WIDTH / 100, b"vb": css.WINDOW_HEIGHT / 100,
}  # fmt: skip
_UNITS: dict[bytes, Quantity] = {
    b"%": (css.PERCENT, 0.01), b"em": (css.EM, 1), b"ex": (css.EM, 0.5), b"ch": (css.EM, 0.5),
    b"cap": (css.EM, 0.7), b"ic": (css.EM, 1), b"lh": (css.EM, 1.2),
}  # fmt: skip
for _name, (_, _size) in list(_UNITS.items())[1:]:
    _UNITS[b"r" + _name] = css.REM, _size
for _name, _size in _PIXELS.items():
    for _prefix in (b"", b"s", b"l", b"d") if _name.startswith(b"v") else (b"",):
        _UNITS[_prefix + _name] = css.ABSOLUTE, _size
        _UNITS[_name.replace(b"v", b"cq")] = css.ABSOLUTE, _size
_RADIANS = {b"": 1, b"rad": 1, b"deg": pi / 180, b"grad": pi / 200, b"turn": 2 * pi}
_LETTERS = b"abcdefghijklmnopqrstuvwxyz%"
_HEX_DIGITS = b"0123456789abcdef"
# These spare most mail the library's import. The system colours are those of a light window.
_COLOURS = {
    b"transparent": 0, b"black": 0xFF000000, b"white": 0xFFFFFFFF, b"red": 0xFFFF0000,
    b"blue": 0xFF0000FF, b"green": 0xFF008000, b"gray": 0xFF808080, b"grey": 0xFF808080,
    **dict.fromkeys(b"canvastext windowtext buttontext fieldtext".split(), 0xFF000000),
    **dict.fromkeys(b"canvas window field background menu infobackground".split(), 0xFFFFFFFF),
    **dict.fromkeys(b"buttonface buttonhighlight threedface".split(), 0xFFEFEFEF),
}  # fmt: skip


def number(word: bytes) -> float:
    if word.translate(None, b"0123456789.+-e") or word.endswith(b"."):
        raise ValueError(word)
    return max(-_LARGEST, min(float(word), _LARGEST))


def arguments(word: bytes) -> bytes:
    """What is inside a function's brackets."""
    return word.partition(b"(")[2].removesuffix(b")")


def foreshortening(angle: bytes) -> float:
    """How much of its width is left to something that is turned away by this angle."""
    digits = angle.rstrip(_LETTERS)
    if angle[len(digits) :] not in _RADIANS:
        raise ValueError(angle)
    return abs(cos(number(digits) * _RADIANS[angle[len(digits) :]]))


def packed(alpha: float, channels: list[float]) -> int:
    """0xAARRGGBB, from shares of one."""
    colour = 0
    for share in (alpha, *channels):
        colour = colour << 8 | round(255 * max(0.0, min(share, 1.0)))
    return colour


class Values:
    """Readers of lower-case words. They charge the library's time to `work`."""

    def __init__(self, work: Work, quirks: bool) -> None:
        self._work = work
        self._quirks = quirks

    def tokens(self, text: bytes) -> "list[Node]":
        work: Work = self._work
        work.spend(prices.TINYCSS2_BYTE * len(text))
        if text.count(b"(") + text.count(b"[") + text.count(b"{") > _MOST_BRACKETS:
            work.spend_all()
        if work.is_spent():
            raise ValueError(text)
        from tinycss2 import parse_component_value_list  # type: ignore[import-untyped]

        tokens: list[Node] = parse_component_value_list(text.decode(errors="replace"), True)
        if any(token.type == "error" for token in tokens):
            raise ValueError(text)
        return tokens

    def normalised(self, text: bytes) -> bytes:
        """Without comments and needless escapes."""
        tokens = self.tokens(text)
        from tinycss2 import serialize

        written: str = serialize(tokens)
        return written.replace("/**/", " ").encode(errors="replace")

    def length(self, word: bytes, whole: float = css.WINDOW_WIDTH) -> Quantity:
        """A calculation gives pixels, taking 100% as `whole`."""
        if b"(" in word:
            return css.ABSOLUTE, self._calculated(word, whole)
        digits = word.rstrip(_LETTERS)
        size, unit = number(digits), word[len(digits) :]
        if not unit and (self._quirks or not size):
            return css.ABSOLUTE, size
        if unit not in _UNITS:
            raise ValueError(word)
        return _UNITS[unit][0], size * _UNITS[unit][1]

    def pixels(self, word: bytes, whole: float = css.WINDOW_WIDTH) -> float:
        unit, size = self.length(word, whole)
        return size * (1 if unit == css.ABSOLUTE else whole if unit == css.PERCENT else css.MEDIUM)

    def share(self, word: bytes) -> float:
        """A number, or a percentage of one."""
        return self.pixels(word, 1) if word.endswith((b"%", b")")) else number(word)

    def _calculated(self, word: bytes, whole: float) -> float:
        tokens = self.tokens(word)
        from crmpy.mail.css.calculations import calculate

        size = calculate(tokens, lambda length: self.pixels(length, whole))
        return max(-_LARGEST, min(size, _LARGEST))

    def colour(self, word: bytes, bare_digits: bool = False) -> Quantity:
        if word in _COLOURS:
            return css.ABSOLUTE, _COLOURS[word]
        if word == b"currentcolor":
            return css.CURRENT_COLOUR, 0
        digits = word.removeprefix(b"#")
        is_hex = digits != word or (bare_digits and self._quirks and len(word) in (3, 6))
        if is_hex and len(digits) in (3, 4, 6, 8) and not digits.translate(None, _HEX_DIGITS):
            if len(digits) < 6:
                digits = bytes([digit for digit in digits for _ in range(2)])
            return css.ABSOLUTE, int((digits[6:] or b"ff") + digits[:6], 16)
        if word.startswith((b"rgb(", b"rgba(")) and b"%" not in word:
            parts = [part.strip() for part in arguments(word).split(b",", 4)]
            if len(parts) in (3, 4) and b"(" not in arguments(word):
                alpha = number(parts[3]) if len(parts) == 4 else 1
                return css.ABSOLUTE, packed(alpha, [number(part) / 255 for part in parts[:3]])
        tokens = self.tokens(word)
        from crmpy.mail.css.calculations import mixed_colour

        alpha, *channels = mixed_colour(tokens)
        return css.ABSOLUTE, packed(alpha, channels)

    def attribute_colour(self, value: bytes) -> Quantity:
        """HTML's own attributes make a colour of nearly anything."""
        if value in (b"", b"transparent"):
            raise ValueError(value)
        if value.isalpha() or (len(value) == 4 and value.startswith(b"#")):
            try:
                return self.colour(value)
            except ValueError:
                pass
        digits = bytes(
            [
                digit if digit in _HEX_DIGITS else ord("0")
                for digit in value[:128].removeprefix(b"#")
            ]
        )
        size = (len(digits) + 2) // 3 or 1
        digits = digits.ljust(3 * size, b"0")
        parts = [digits[max(end - size, end - 8) : end] for end in (size, 2 * size, 3 * size)]
        while len(parts[0]) > 2 and all(part.startswith(b"0") for part in parts):
            parts = [part[1:] for part in parts]
        return css.ABSOLUTE, packed(1, [int(part[:2], 16) / 255 for part in parts])
