# cython: wraparound=True
"""Blocks of CSS declarations as lists of settings. Each declaration is parsed once."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.css import structs as css
from cython.cimports.crmpy.mail.css.syntax import (
    components,
    find_stop,
    past_blanks,
    read_name,
)
from cython.cimports.crmpy.mail.html.names import NameTable
from cython.cimports.crmpy.mail.scanning import named, starts_with
from cython.cimports.crmpy.mail.work import Work
from cython.cimports.crmpy.native import const_u8p, f64, index, u8, u64

from crmpy.mail.css.conditions import is_supported, media_holds
from crmpy.mail.css.properties import PROPERTIES, longhands
from crmpy.mail.css.values import Values

_MOST_KEPT = 10_000
_LONGEST_KEPT = 200

ANIMATIONS = (b"animation", b"-webkit-animation")
RELEVANT = cython.declare(NameTable, NameTable(512))
RELEVANT.add(b" ".join([*PROPERTIES, b"content", *ANIMATIONS]), True)
# For standards mode and for quirks mode: each declaration's settings, and what they cost.
_parsed: tuple[dict[bytes, tuple[list["Setting"], int]], ...] = ({}, {})


class Setting:
    """A slot's value. A VARIABLE, and a property that is to be SUBSTITUTED, have `name` and `text`.

    An animation is SUBSTITUTED too, by its last frame. CONTENT has only `text`.
    """

    def __init__(self, slot: u8, unit: u8, number: f64, name: bytes, text: bytes) -> None:
        self.slot = slot
        self.unit = unit
        self.number = number
        self.name = name
        self.text = text
        self.is_important = False


class Declarations:
    """One page's declarations. A cached one costs as much, so earlier mail changes no reading."""

    def __init__(self, work: Work, quirks: cython.bint) -> None:
        self._work = work
        self._values = Values(work, quirks)
        self._blocks: dict[bytes, list[Setting]] = {}
        self._met: dict[bytes, list[Setting]] = {}
        self._parsed = _parsed[quirks]

    def block(self, text: bytes) -> list[Setting]:
        settings: list[Setting] | None = self._blocks.get(text)
        if settings is not None:
            return settings
        self._blocks[text] = settings = []
        data: const_u8p = text
        size: index = len(text)
        self._work.spend(prices.BLOCK + prices.CSS_BYTE * size)
        at: index = past_blanks(data, 0, size)
        while at < size and not self._work.is_spent():
            name: u64 = named(b"")
            colon: index = read_name(data, at, size, True, cython.address(name))
            end: index = find_stop(data, colon, size, css.SEMICOLON)
            if RELEVANT.find(name) or starts_with(data + at, b"--"):
                self._work.spend(prices.DECLARATION)
                settings += self.declaration(data[at:end])
            at = past_blanks(data, end + 1, size)
        return settings

    def declaration(self, text: bytes) -> list[Setting]:
        settings: list[Setting] | None = self._met.get(text)
        if settings is not None:
            return settings
        known = self._parsed.get(text)
        if known is not None:
            self._work.spend(known[1])
        else:
            before: index = self._work.left
            known = self._parse(text), before - self._work.left
            if len(text) <= _LONGEST_KEPT and not self._work.is_spent():
                if len(self._parsed) >= _MOST_KEPT:
                    self._parsed.clear()
                self._parsed[text] = known
        self._met[text] = known[0]
        return known[0]

    def holds(self, rule: bytes, condition: bytes) -> cython.bint:
        """Whether the condition of an @media or @supports rule is true."""
        self._work.spend(prices.DECLARATION)
        return bool(self.declaration(b"@%b:%b" % (rule, condition)))

    def _parse(self, text: bytes) -> list[Setting]:
        name, colon, value = text.partition(b":")
        words: index = len(value) - len(value.translate(None, b" \t\r\n\f,(<>"))
        words += 0 if b"url(" in value else value.count(b"/")
        if b"gradient(" in value:
            words = words // 16 + 8 * value.count(b"(")
        is_variable: cython.bint = name.startswith(b"--")
        self._work.spend(0 if is_variable else prices.VALUE_WORD * words)
        self._work.spend(prices.NEW_DECLARATION + prices.NEW_DECLARATION_BYTE * len(text))
        if not colon or self._work.is_spent():
            return []
        try:
            name, value = [
                self._values.normalised(part) if b"\\" in part or b"/*" in part else part
                for part in (name, value)
            ]
            before, mark, after = value.rpartition(b"!")
            is_important: cython.bint = bool(mark) and after.strip().lower() == b"important"
            name = name.strip() if is_variable else name.strip().lower()
            settings = self._settings(name, (before if is_important else value).strip())
        except (ValueError, OverflowError):
            return []
        setting: Setting
        for setting in settings:
            setting.is_important = is_important
        return settings

    def _settings(self, name: bytes, value: bytes) -> list[Setting]:
        lowered = value.lower()
        if name.startswith(b"--"):
            return [Setting(css.VARIABLE, 0, 0, name, value)]
        if name.startswith(b"@"):
            test = is_supported if name == b"@supports" else media_holds
            return [Setting(css.VARIABLE, 0, 0, name, value)] * test(self._values, lowered)
        if name in ANIMATIONS:
            is_lasting = b"forwards" in lowered or b"both" in lowered
            return [Setting(css.SUBSTITUTED, 0, 0, name, value.replace(b",", b" "))] * is_lasting
        if b"var(" in lowered:
            return [Setting(css.SUBSTITUTED, 0, 0, name, value)]
        if name == b"content":
            strings = [word[1:-1] for word in components(value) if word.startswith((b'"', b"'"))]
            text = b"".join(strings).decode(errors="ignore").encode()
            return [Setting(css.CONTENT, css.ABSOLUTE, 0, name, text)]
        if name not in PROPERTIES:
            return []
        return [
            Setting(slot, unit, number, name, b"")
            for slot, unit, number in longhands(self._values, name, lowered)
        ]
