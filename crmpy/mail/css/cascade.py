"""The cascade: which of the settings that reach an element wins in each slot."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.css import structs as css
from cython.cimports.crmpy.mail.css.declarations import Declarations, Setting
from cython.cimports.crmpy.mail.css.sheets import Sheets
from cython.cimports.crmpy.mail.css.structs import f64p
from cython.cimports.crmpy.mail.css.syntax import find_stop
from cython.cimports.crmpy.mail.html import structs as dom
from cython.cimports.crmpy.mail.html.dom import Document, attribute, value_of
from cython.cimports.crmpy.mail.html.names import NameTable
from cython.cimports.crmpy.mail.html.structs import Attribute, Match, Node
from cython.cimports.crmpy.mail.scanning import named
from cython.cimports.crmpy.native import i32, index, u8p, u32, u64, u64p

from crmpy.mail.css.declarations import ANIMATIONS
from crmpy.mail.html import names

DEEPEST_VARIABLE = cython.declare(index, 20)
LONGEST_HINT = cython.declare(index, 200)
# Above the reader's own styles, and below every rule.
HINT_RANK = cython.declare(u64, 1 << 8)
ONE = cython.declare(u64, 1)
# No value holds this, so a declaration that has it is invalid.
_UNDEFINED = b"\0"

DEFAULTS = cython.declare(NameTable, NameTable(128))
_default_blocks = cython.declare(list, [b""])
for _words, _block in names.DEFAULT_STYLES:
    DEFAULTS.add(_words, len(_default_blocks))
    _default_blocks.append(_block)
_SPECKS = (b"0", b"1", b"2")
_SVG_HINTS = (b"display", b"fill-opacity", b"opacity", b"visibility")


class Style:
    """After `compute`: each slot with its bit in `present` has a number and a unit.

    `ranked` also has the slots that were unset.
    `variables` are the custom properties for the element's children.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._work = document.work
        self.numbers = cython.cast(f64p, document.allocate(8 * css.VARIABLE))
        self.units: u8p = document.allocate(css.VARIABLE)
        self._ranks = cython.cast(u64p, document.allocate(8 * css.VARIABLE))
        self.quirks = document.quirks
        self._declarations = Declarations(document.work, document.quirks)
        self.sheets = Sheets(document, self._declarations)
        self._deferred: list[tuple[int, Setting]] = []

    def compute(self, node: Node, target: u32, variables: dict[bytes, bytes]) -> i32:
        self.present: u64 = 0
        self.ranked: u64 = 0
        self.variables = variables
        if target == css.ITSELF:
            if node.flags & dom.STYLED:
                self._add_defaults(node)
            if node.flags & dom.HINTED:
                self._add_hints(node)
            inline: Attribute = attribute(node, named(b"style"))
            if inline:
                self._work.spend(prices.STYLE_ATTRIBUTE)
                block = self._declarations.block(inline.value[: inline.size])
                self._add(block, ONE << css.INLINE_SHIFT)
        match: Match = node.matches
        while match and not self._work.is_spent():
            if match.target == target:
                self._add(self.sheets.blocks[match.block], match.rank)
            match = match.next
        return self._resolve_variables() if self._deferred else 0

    def _add_defaults(self, node: Node) -> i32:
        """The reader's own style sheet."""
        if node.flags & dom.TABLE and not self.quirks:
            return 0
        if node.name == named(b"a") and not attribute(node, named(b"href")):
            return 0
        if node.name == named(b"dialog") and attribute(node, named(b"open")):
            return 0
        self._add(self._declarations.block(_default_blocks[DEFAULTS.find(node.name)]), 0)
        if node.name == named(b"a"):
            self._add_hint(self._document.body, named(b"link"), b"-html-color:")
        elif node.name in (named(b"svg"), named(b"marquee")):
            sizes = value_of(node, named(b"width")), value_of(node, named(b"height"))
            if sizes[0].rstrip(b"px%") in _SPECKS or sizes[1].rstrip(b"px%") in _SPECKS:
                self._add(self._declarations.block(b"max-height:0"), HINT_RANK)
        return 0

    def _add_hints(self, node: Node) -> i32:
        """The attributes that stand for a style, which any rule overrides."""
        if node.flags & dom.FOREIGN:
            for name in _SVG_HINTS:
                self._add_hint(node, named(name), name + b":")
            self._add_hint(node, named(b"fill"), b"-html-fill:")
            self._add_hint(node, named(b"font-size"), b"-html-font-size:")
            if node.name == named(b"text"):
                self._add_hint(node, named(b"x"), b"-html-x:")
                self._add_hint(node, named(b"y"), b"-html-y:")
            return 0
        if attribute(node, named(b"hidden")) or attribute(node, named(b"popover")):
            self._add(self._declarations.block(b"display:none"), HINT_RANK)
        if node.name == named(b"font"):
            self._add_hint(node, named(b"color"), b"-html-color:")
            self._add_hint(node, named(b"size"), b"-html-size:")
        elif node.name == named(b"body"):
            self._add_hint(node, named(b"text"), b"-html-color:")
        if node.flags & (dom.FRAME | dom.CELL) or node.name in (named(b"body"), named(b"marquee")):
            self._add_hint(node, named(b"bgcolor"), b"-html-background:")
        return 0

    def _add_hint(self, node: Node, name: u64, opening: bytes) -> i32:
        given: Attribute = attribute(node, name)
        if given:
            self._work.spend(prices.HINT_ATTRIBUTE)
            value: bytes = given.value[: min(given.size, LONGEST_HINT)]
            # An attribute is never !important.
            value = value.replace(b"!", b"0") if ord("!") in value else value
            self._add(self._declarations.declaration(opening + value), HINT_RANK)
        return 0

    def _add(self, settings: list[Setting], rank: u64) -> i32:
        self._work.spend(prices.SETTING * len(settings))
        # Among important settings, the earlier layer wins.
        important: u64 = rank ^ cython.cast(u64, css.UNLAYERED) << css.LAYER_SHIFT
        important |= ONE << css.IMPORTANT_SHIFT
        place: index
        setting: Setting
        for place, setting in enumerate(settings):
            own: u64 = place + (important if setting.is_important else rank)
            if setting.slot < css.VARIABLE:
                self._set(setting, own)
            elif not self._work.is_spent():
                self._work.spend(prices.VARIABLE)
                self._deferred.append((own, setting))
        return 0

    def _set(self, setting: Setting, rank: u64) -> cython.void:
        bit: u64 = ONE << setting.slot
        if self.ranked & bit and self._ranks[setting.slot] > rank:
            return
        self.ranked |= bit
        self._ranks[setting.slot] = rank
        self.present = self.present & ~bit if setting.unit == css.UNSET else self.present | bit
        self.units[setting.slot] = setting.unit
        self.numbers[setting.slot] = setting.number
        if setting.slot == css.CONTENT:
            self.content = setting.text

    def _resolve_variables(self) -> i32:
        deferred, self._deferred = self._deferred, []
        ranks: dict[bytes, int] = {}
        setting: Setting
        for rank, setting in deferred:
            if setting.slot == css.VARIABLE and ranks.get(setting.name, 0) <= rank:
                if not ranks:
                    self._work.spend(prices.SETTING * len(self.variables))
                    self.variables = self.variables.copy()
                ranks[setting.name] = rank
                self.variables[setting.name] = setting.text
        for rank, setting in deferred:
            if setting.slot != css.SUBSTITUTED or self._work.is_spent():
                continue
            if setting.name in ANIMATIONS:
                self._finish_animation(setting.text)
            else:
                value = self._substituted(setting.text, 0)
                found = (
                    []
                    if _UNDEFINED in value
                    else self._declarations.declaration(setting.name + b":" + value)
                )
                for each in found or self._declarations.declaration(setting.name + b":unset"):
                    if cython.cast(Setting, each).slot < css.VARIABLE:
                        self._set(each, rank)
        return 0

    def _finish_animation(self, value: bytes) -> i32:
        """Its last frame outranks all that is not important."""
        self._work.spend(prices.SUBSTITUTION + prices.ANIMATION_BYTE * len(value))
        setting: Setting
        for word in value.split():
            settings = self._declarations.block(self.sheets.last_frames.get(word, b""))
            self._work.spend(prices.SETTING * len(settings))
            for setting in settings if not self._work.is_spent() else []:
                if setting.slot < css.VARIABLE:
                    self._set(setting, (ONE << css.IMPORTANT_SHIFT) - 1)
        return 0

    def _substituted(self, text: bytes, depth: index) -> bytes:
        """With each var() replaced. What cannot be is left as _UNDEFINED."""
        pieces: list[bytes] = []
        lowered = text.lower()
        self._work.spend(
            prices.SUBSTITUTION + prices.SUBSTITUTED_BYTE * (2 * depth + 1) * len(text)
        )
        at: index = 0
        start: index = lowered.find(b"var(")
        while start >= 0:
            if depth == DEEPEST_VARIABLE or self._work.is_spent():
                return _UNDEFINED
            end: index = find_stop(text, start + 4, len(text), css.CLOSE_BRACKET)
            name, comma, fallback = text[start + 4 : end].partition(b",")
            value = self._substituted(self.variables.get(name.strip(), _UNDEFINED), depth + 1)
            if comma and (_UNDEFINED in value or value == b"initial"):
                value = self._substituted(fallback, depth + 1)
            pieces += text[at:start], value, b" "
            at = end + 1
            start = lowered.find(b"var(", at)
        return b"".join(pieces) + text[at:]
