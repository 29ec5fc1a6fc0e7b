"""A page's style sheets: each rule that applies is noted on the elements that it matches."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.css import structs as css
from cython.cimports.crmpy.mail.css.declarations import Declarations, Setting
from cython.cimports.crmpy.mail.css.matching import Matcher
from cython.cimports.crmpy.mail.css.selectors import Selector
from cython.cimports.crmpy.mail.css.syntax import (
    find_stop,
    past_blanks,
    read_name,
    split_at_commas,
)
from cython.cimports.crmpy.mail.html import structs as dom
from cython.cimports.crmpy.mail.html.dom import Document
from cython.cimports.crmpy.mail.html.structs import Key, Match, MatchRecord, Node
from cython.cimports.crmpy.mail.scanning import find_byte, named, starts_with
from cython.cimports.crmpy.native import const_u8p, i32, index, u8, u64

DEEPEST = cython.declare(index, 16)


class Sheets:
    """A match has the number of its block in `blocks`. `rules` has the matched rules' text.

    An element that a rule may or may not reach is marked DOUBTFUL instead.
    `last_frames` has the declarations that each animation ends on.
    """

    def __init__(self, document: Document, declarations: Declarations) -> None:
        self.blocks: list[list[Setting]] = []
        self.rules: list[tuple[bytes, bytes]] = []
        self.last_frames: dict[bytes, bytes] = {}
        if not document.sheets:
            return
        self._document = document
        self._work = document.work
        self._declarations = declarations
        self._selector = Selector(document)
        self._matcher = Matcher(document)
        self._in_doubt = False
        self._layers: dict[bytes, int] = {}
        self._layer: u64 = css.UNLAYERED
        self._order: u64 = 1
        self._depth: index = 0
        media: bytes
        text: bytes
        for media, text in document.sheets:
            if not media or declarations.holds(b"media", media):
                self._read(text, 0, len(text), b"")

    def _read(self, data: const_u8p, at: index, end: index, outer: bytes) -> i32:
        """A list of rules. Inside a rule whose selectors are `outer`, it has declarations too."""
        self._depth += 1
        self._work.spend(prices.CSS_BYTE * (end - at))
        if self._depth > DEEPEST:
            self._work.spend_all()
        declared: index = at
        while not self._work.is_spent():
            at = _past_wrapping(data, at, end)
            if at >= end:
                break
            stops: u8 = css.SEMICOLON if outer or data[at] == ord("@") else 0
            brace: index = find_stop(data, at, end, stops | css.OPEN_BRACE)
            if brace == end or data[brace] == ord(";"):
                if starts_with(data + at, b"@layer "):
                    self._work.spend(prices.LAYER_BYTE * (brace - at))
                    for name in data[at + 7 : brace].split(b",", css.UNLAYERED):
                        self._layer_number(name)
                at = brace + 1
                continue
            self._work.spend(prices.RULE)
            close: index = find_stop(data, brace + 1, end, css.CLOSE_BRACE)
            if outer:
                self._apply(outer, data, declared, at)
            if data[at] == ord("@"):
                self._read_at_rule(data, at + 1, brace, close, outer)
            elif outer:
                if self._work.spend((prices.NESTED_SELECTOR_BYTE + len(outer)) * (brace - at)):
                    self._read_rule(_nested(outer, data[at:brace]), data, brace + 1, close)
            else:
                self._read_rule(data[at:brace], data, brace + 1, close)
            at = declared = close + 1
        if outer and declared < end:
            self._apply(outer, data, declared, end)
        self._depth -= 1
        return 0

    def _read_at_rule(
        self, data: const_u8p, at: index, brace: index, end: index, outer: bytes
    ) -> i32:
        name: u64 = named(b"")
        at = read_name(data, at, brace, True, cython.address(name))
        prelude: bytes = data[at:brace]
        layer: u64 = self._layer
        in_doubt: cython.bint = self._in_doubt
        if name in (named(b"keyframes"), named(b"-webkit-keyframes")):
            return self._read_frames(prelude.strip(), data, brace + 1, end)
        if name == named(b"layer"):
            self._layer = self._layer_number(prelude.strip() or b"%d" % self._order)
        elif name == named(b"container") or prelude.lower().find(b"selector(") >= 0:
            # The answer needs a layout, or the list of selectors that a browser supports.
            self._in_doubt = True
        elif name == named(b"scope"):
            # Only a scope with one simple start and no end is modelled.
            self._in_doubt |= prelude.count(b"(") > 1
            outer = prelude.partition(b"(")[2].partition(b")")[0].strip()
        elif name not in (named(b"media"), named(b"supports")) or not self._declarations.holds(
            b"media" if name == named(b"media") else b"supports", prelude
        ):
            return 0
        self._read(data, brace + 1, end, outer)
        self._layer, self._in_doubt = layer, in_doubt
        return 0

    def _read_frames(self, name: bytes, data: const_u8p, at: index, end: index) -> i32:
        while at < end and not self._work.is_spent():
            brace: index = find_stop(data, at, end, css.OPEN_BRACE)
            close: index = find_stop(data, brace + 1, end, css.CLOSE_BRACE)
            self._work.spend(prices.KEYFRAME + prices.KEYFRAME_BYTE * (close - at))
            times: bytes = data[at:brace].lower()
            if brace < close and (b"to" in times or b"100%" in times):
                self.last_frames[name] = data[brace + 1 : close]
            at = close + 1
        return 0

    def _layer_number(self, name: bytes) -> u64:
        return self._layers.setdefault(name.strip(), min(len(self._layers) + 1, css.UNLAYERED - 1))

    def _read_rule(self, selectors: bytes, data: const_u8p, at: index, end: index) -> i32:
        if find_byte(data, ord("{"), at, end) < end:
            return self._read(data, at, end, selectors) if selectors else 0
        return self._apply(selectors, data, at, end)

    def _apply(self, selectors: bytes, data: const_u8p, at: index, end: index) -> i32:
        selector: Selector = self._selector
        # One invalid selector voids the whole rule.
        starts: list[int] = []
        start: index = 0
        comma: index
        in_doubt: cython.bint = self._in_doubt
        while start <= len(selectors):
            comma = find_stop(selectors, start, len(selectors), css.COMMA)
            if self._work.is_spent() or not selector.parse(selectors, start, comma):
                return 0
            in_doubt |= selector.may_be_invalid
            if selector.may_match:
                starts.append(start)
            start = comma + 1
        if not starts:
            return 0
        block: bytes = data[at:end]
        settings: list[Setting] = self._declarations.block(block)
        if not settings:
            return 0
        self.blocks.append(settings)
        is_used: cython.bint = False
        for start in starts:
            comma = find_stop(selectors, start, len(selectors), css.COMMA)
            selector.parse(selectors, start, comma)
            rank: u64 = selector.specificity << css.SPECIFICITY_SHIFT
            key: Key = selector.candidates
            while key and not self._work.is_spent():
                answer: i32 = self._matcher.matches(selector.subject, key.node)
                if answer == css.YES and not in_doubt:
                    self._note(key.node, self._layer << css.LAYER_SHIFT | rank | self._order)
                elif answer != css.NO:
                    key.node.flags |= dom.DOUBTFUL
                is_used |= answer != css.NO
                key = key.alike
        self._order += len(settings)
        if is_used:
            self.rules.append((selectors, block))
        return 0

    def _note(self, node: Node, rank: u64) -> i32:
        self._work.spend(prices.MATCH)
        match = cython.cast(Match, self._document.allocate(cython.sizeof(MatchRecord)))
        match.rank = rank
        match.block = len(self.blocks) - 1
        match.target = self._selector.target
        match.next, node.matches = node.matches, match
        node.flags |= dom.GENERATES if match.target else 0
        return 0


@cython.cfunc
@cython.exceptval(check=False)
def _past_wrapping(data: const_u8p, at: index, end: index) -> index:
    """Past blanks, and the marks that hide a sheet from old browsers and from XML."""
    while True:
        at = past_blanks(data, at, end)
        if starts_with(data + min(at, end), b"<!--"):
            at += 4
        elif starts_with(data + min(at, end), b"-->"):
            at += 3
        elif starts_with(data + min(at, end), b"<![cdata["):
            at += 9
        else:
            return at
        if at >= end:
            return end


@cython.cfunc
def _nested(outer: bytes, inner: bytes) -> bytes:
    """A nested rule's selectors, as they would stand outside."""
    parent = b":is(%b)" % outer if b"," in outer or b" &" in inner else outer.strip()
    whole = [part if b"&" in part else b"& " + part for part in split_at_commas(inner)]
    return b",".join(whole).replace(b"&", parent)
