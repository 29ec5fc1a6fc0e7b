"""Parsing selectors. One that we do not know `may_be_invalid`: a browser may accept it or not."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.css import structs as css
from cython.cimports.crmpy.mail.css.element_index import ElementIndex
from cython.cimports.crmpy.mail.css.selector_arguments import read_attribute, read_formula
from cython.cimports.crmpy.mail.css.structs import Compound, CompoundRecord, Simple, SimpleRecord
from cython.cimports.crmpy.mail.css.syntax import (
    find_stop,
    past_blanks,
    past_comments,
    read_name,
    starts_name,
)
from cython.cimports.crmpy.mail.html.dom import Document
from cython.cimports.crmpy.mail.html.names import NameTable
from cython.cimports.crmpy.mail.html.structs import Key
from cython.cimports.crmpy.mail.scanning import extended, named, starts_with
from cython.cimports.crmpy.native import const_u8p, index, u8, u32, u64
from cython.cimports.libc.string import memset

from crmpy.mail.css import pseudos

# A selector that passes one of these spends the message's whole budget.
MOST_COMPOUNDS = cython.declare(index, 64)
MOST_SIMPLES = cython.declare(index, 128)
DEEPEST = cython.declare(index, 16)
# Specificity counts ids, classes and types, in ten bits each.
AN_ID = cython.declare(u64, 1 << 20)
A_CLASS = cython.declare(u64, 1 << 10)
INVALID = cython.declare(index, -1)
PSEUDOS = cython.declare(NameTable, pseudos.PSEUDOS)
ELEMENT = cython.declare(u32, pseudos.ELEMENT)
FORGIVING = cython.declare(u32, pseudos.FORGIVING)
WEIGHTLESS = cython.declare(u32, pseudos.WEIGHTLESS)


class Selector:
    """One complex selector at a time. `subject` is its last compound.

    `may_match` is false if the page lacks what it names. Else every element that can match is
    among the `candidates`. `target` says whether it styles them, or their ::before or ::after.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._index = ElementIndex(document)
        room: index = MOST_COMPOUNDS * cython.sizeof(CompoundRecord)
        self._compounds = cython.cast(Compound, document.allocate(room))
        # The last record takes whatever comes past the limit.
        room = (MOST_SIMPLES + 1) * cython.sizeof(SimpleRecord)
        self._simples = cython.cast(Simple, document.allocate(room))

    def parse(self, data: const_u8p, at: index, end: index) -> cython.bint:
        """False if it is surely invalid. `data` must last while the selector is in use."""
        self._data = data
        self._compound_count: index = 0
        self._simple_count: index = 0
        self._depth: index = 0
        self._in_has = self._past_element = self.may_be_invalid = False
        self.may_match = True
        self.target: u32 = css.ITSELF
        self.specificity: u64 = 0
        self.candidates: Key = cython.NULL
        self.subject: Compound = self._read_complex(at, end, False)
        self.specificity = min(self.specificity, 256 * AN_ID - 1)
        return bool(self.subject != cython.NULL and not self._document.work.is_spent())

    def _read_complex(self, at: index, end: index, is_relative: cython.bint) -> Compound:
        """The compound that matching starts from: the last, or of a relative selector the first."""
        data: const_u8p = self._data
        first: Compound = cython.NULL
        last: Compound = cython.NULL
        if not self._document.work.spend(prices.SELECTOR_TEST + prices.SELECTOR_BYTE * (end - at)):
            return last
        at = past_blanks(data, at, end)
        while at < end:
            if self._compound_count == MOST_COMPOUNDS:
                self._document.work.spend_all()
                break
            compound: Compound = cython.address(self._compounds[self._compound_count])
            self._compound_count += 1
            memset(compound, 0, cython.sizeof(CompoundRecord))
            compound.combinator, compound.left = ord(" "), last
            if data[at] in b">+~" and (last or is_relative):
                compound.combinator = data[at]
                at = past_blanks(data, at + 1, end)
            if last:
                last.right = compound
            first, last = first if first else compound, compound
            start: index = at
            at = self._read_compound(at, end, compound)
            if at <= start:
                break
            if past_blanks(data, at, end) >= end:
                return first if is_relative else last
            if past_blanks(data, at, end) == at and data[at] not in b">+~":
                break
            at = past_blanks(data, at, end)
        none: Compound = cython.NULL
        return none

    def _read_compound(self, at: index, end: index, compound: Compound) -> index:
        data: const_u8p = self._data
        self.may_be_invalid |= self._past_element
        at = self._read_type(at, end, compound)
        while at != INVALID and (at := past_comments(data, at, end)) < end:
            sign: u8 = data[at]
            if sign not in b".#[:&":
                break
            self.may_be_invalid |= self._past_element
            if sign in b".#":
                at = past_comments(data, at + 1, end) if sign == ord(".") else at + 1
                if not starts_name(data, at, end):
                    return INVALID
                name: u64 = extended(named(b""), sign)
                at = read_name(data, at, end, self._document.quirks, cython.address(name))
                self._require(compound, name)
                self.specificity += A_CLASS if sign == ord(".") else AN_ID
            elif sign == ord("["):
                simple: Simple = self._add(compound, css.HAS_ATTRIBUTE)
                close: index = find_stop(data, at + 1, end, css.CLOSE_BRACKET)
                answer: index = read_attribute(self._document, data, at + 1, close, simple)
                if answer == css.NO or close == end or data[close] != ord("]"):
                    return INVALID
                if answer == css.MAYBE:
                    self._doubt(simple)
                elif not self._depth:
                    self.may_match &= self._document.attribute_names[simple.name >> 56]
                self.specificity += A_CLASS
                at = close + 1
            elif sign == ord(":"):
                at = self._read_pseudo(at, end, compound)
            else:
                self._doubt(self._add(compound, css.UNDECIDED))
                at += 1
        return at

    def _read_type(self, at: index, end: index, compound: Compound) -> index:
        data: const_u8p = self._data
        while True:
            name: u64 = named(b"")
            if starts_name(data, at, end):
                at = read_name(data, at, end, True, cython.address(name))
            else:
                at += at < end and data[at] == ord("*")
            at = past_comments(data, at, end)
            if at >= end or data[at] != ord("|"):
                break
            # That was a namespace.
            self._doubt(self._add(compound, css.UNDECIDED))
            at = past_comments(data, at + 1, end)
        if name != named(b""):
            self._require(compound, name)
            self.specificity += 1
        elif not self._depth:
            self.candidates = self._index.first(named(b"*"))
        return at

    def _read_pseudo(self, at: index, end: index, compound: Compound) -> index:
        data: const_u8p = self._data
        name: u64 = named(b":")
        at = past_comments(data, at + 1, end)
        is_element: cython.bint = at < end and data[at] == ord(":")
        if is_element:
            name, at = named(b"::"), past_comments(data, at + 1, end)
        # Chromium accepts any ::-webkit- part, and no other browser's prefix.
        if not starts_name(data, at, end) or _is_other_browsers(data + at):
            return INVALID
        is_control: cython.bint = is_element and starts_with(data + at, b"-webkit-")
        start: index = read_name(data, at, end, True, cython.address(name))
        at = start
        if at < end and data[at] == ord("("):
            name, is_control = extended(name, ord("(")), False
            at = find_stop(data, at + 1, end, css.CLOSE_BRACKET) + 1
            if at > end or data[at - 1] != ord(")"):
                return INVALID
        pseudo: u32 = css.NEVER | ELEMENT if is_control else PSEUDOS.find(name)
        if pseudo & ELEMENT:
            if self._depth:
                return INVALID
            self._past_element = True
            self.specificity += 1
            if name in (named(b":before"), named(b"::before")):
                self.target = css.BEFORE
            elif name in (named(b":after"), named(b"::after")):
                self.target = css.AFTER
            else:
                self.may_match = False
            return at
        simple: Simple = self._add(compound, pseudo & 255)
        simple.counting, simple.offset = pseudo >> 8 & 255, 1
        self.specificity += 0 if simple.kind in (css.IS, css.NOT, css.HAS) else A_CLASS
        self.may_match &= simple.kind != css.NEVER or self._depth > 0
        if not pseudo:
            self._doubt(simple)
        elif at > start and not self._read_arguments(start + 1, at - 1, simple, pseudo):
            return INVALID
        return at

    def _read_arguments(self, at: index, end: index, simple: Simple, pseudo: u32) -> cython.bint:
        """Whether they are valid. A list adds its highest specificity."""
        if simple.kind == css.NTH:
            at = read_formula(self._data, at, end, simple)
            if at == INVALID:
                self._doubt(simple)
            if at in (INVALID, end):
                return True
        if self._depth == DEEPEST:
            self._document.work.spend_all()
        was_in_has: cython.bint = self._in_has
        is_valid: cython.bint = not (was_in_has and simple.kind == css.HAS)
        before: u64 = self.specificity
        highest: u64 = 0
        self._depth += 1
        self._in_has |= simple.kind == css.HAS
        while at <= end and is_valid and not self._document.work.is_spent():
            comma: index = find_stop(self._data, at, end, css.COMMA)
            self.specificity = 0
            argument: Compound = self._read_complex(at, comma, simple.kind == css.HAS)
            if argument:
                argument.alternative, simple.arguments = simple.arguments, argument
                highest = max(highest, self.specificity)
            elif simple.kind == css.NTH:
                self._doubt(simple)
            elif not pseudo & FORGIVING:
                is_valid = False
            at = comma + 1
        self._depth -= 1
        self._in_has = was_in_has
        self.specificity = before + (0 if pseudo & WEIGHTLESS else highest)
        return is_valid

    def _add(self, compound: Compound, kind: u8) -> Simple:
        simple: Simple = cython.address(self._simples[self._simple_count])
        if self._simple_count == MOST_SIMPLES:
            self._document.work.spend_all()
        else:
            self._simple_count += 1
        memset(simple, 0, cython.sizeof(SimpleRecord))
        simple.kind = kind
        if kind == css.HAS_KEY:
            simple.next, compound.keys = compound.keys, simple
        else:
            simple.next, compound.simples = compound.simples, simple
        return simple

    def _require(self, compound: Compound, name: u64) -> cython.void:
        self._add(compound, css.HAS_KEY).name = name
        if self.may_match and not self._depth:
            self.candidates = self._index.first(name)
            self.may_match = self.candidates != cython.NULL

    def _doubt(self, simple: Simple) -> cython.void:
        simple.kind = css.UNDECIDED
        self.may_be_invalid = True


@cython.cfunc
@cython.exceptval(check=False)
def _is_other_browsers(name: const_u8p) -> cython.bint:
    return starts_with(name, b"-moz-") or starts_with(name, b"-ms-") or starts_with(name, b"-o-")
