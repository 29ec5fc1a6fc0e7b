"""lexbor's answer to the selectors that need more than names, ids and classes.

It cannot be stopped once it has started, so each question is priced at its worst beforehand.
"""

import cython
from cython.cimports.crmpy.mail.css.syntax import find_stop
from cython.cimports.crmpy.mail.html.dom import Document, tag_name
from cython.cimports.crmpy.mail.html.structs import (
    CLOSE_BRACKET,
    CONDITIONAL,
    RAW,
    TEXT,
    VOID,
    Node,
)
from cython.cimports.crmpy.mail.scanning import is_blank, named
from cython.cimports.crmpy.native import index
from cython.cimports.libc.math import pow
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

_NUMBER = "crmpy-number"
_SETUP_STEPS = 50_000
_QUESTION_STEPS = 15_000
_ELEMENT_STEPS = 1200
_ANSWER_STEPS = 500
_VISIT_STEPS = 20
_DEEPEST = 600
_SIGNS = b", > + ~ (".split()


@cython.final
@cython.cclass
class Matcher:
    _document: Document
    _count: index
    _depth: index
    _siblings: index
    _bytes: index
    _pieces: list[bytes]
    _known: dict[bytes, bytes]
    _tree: LexborHTMLParser

    def __init__(self, document: Document, count: index) -> None:
        self._document = document
        self._count = count
        self._known = {}
        self._depth = self._siblings = self._bytes = 1
        self._pieces = [b"" if document.quirks else b"<!doctype html>"]
        document.work.left -= _SETUP_STEPS + _ELEMENT_STEPS * count
        self._write(document.root, 1)
        self._tree = LexborHTMLParser(b"".join(self._pieces) if document.work.left >= 0 else b"")

    @cython.cfunc
    def _write(self, node: Node, depth: index) -> None:
        """The elements for lexbor to parse again: each with its number, and a letter for text."""
        self._depth = max(self._depth, depth)
        self._bytes += node.size
        attributes: index = node.attribute_count
        self._document.work.left -= 10 * (node.size + depth + attributes * (attributes + 10))
        if depth > _DEEPEST:
            self._document.work.left = -1
        if self._document.work.left < 0:
            return
        name: bytes = tag_name(node)
        rest: bytes = node.text[len(name) + 1 : node.size] if node.size else b">"
        self._pieces.append(b'<%b %b="%d"%b' % (name, _NUMBER.encode(), node.number, rest))
        children: index = 0
        child: Node = node.first
        while child and not node.flags & RAW:
            children += 1
            if not child.flags & TEXT:
                self._write(child, depth + 1)
            elif child.size and not child.flags & CONDITIONAL:
                self._pieces.append(b" " if is_blank(child.text[0]) else b"x")
            child = child.next
        self._siblings = max(self._siblings, children)
        if not node.flags & VOID and node.name != named(b"html"):
            self._pieces.append(b"</%b>" % name)

    def answers(self, compound: bytes) -> bytes:
        """For each element's number, whether it matches. The bytes last as long as the matcher."""
        if compound not in self._known:
            self._document.work.left -= 200 * len(compound)
            if self._document.work.left >= 0:
                self._document.work.left -= int(min(self._price(compound.lower()), 1e12))
            found = self._ask(compound) if self._document.work.left >= 0 else bytes(self._count)
            self._known[compound] = found
        return self._known[compound]

    def _price(self, compound: bytes) -> float:
        """Each combinator inside it multiplies the elements that may be visited."""
        bare = b" ".join(_without_attributes(compound).split())
        for sign in _SIGNS:
            bare = bare.replace(b" " + sign, sign).replace(sign + b" ", sign)
        # An escape may spell `has`.
        searches = bare.count(b"(") if b"\\" in bare else bare.count(b":has(")
        counts = bare.count(b"~") + bare.count(b" of ") + (b"-of-" in bare or b":nth" in bare)
        visits: float = self._count * pow(self._count, searches)
        visits *= pow(self._depth, bare.count(b" ")) * pow(self._siblings, counts)
        scans = compound.count(b"[") * (1 + len(compound) // 16) * self._bytes // self._count
        pieces = 1 + len(bare) - len(bare.translate(None, b":.,"))
        return _QUESTION_STEPS + visits * (_VISIT_STEPS * pieces + scans)

    def _ask(self, compound: bytes) -> bytes:
        try:
            nodes = self._tree.css(compound.decode(errors="replace"))
        except SelectolaxError:
            # Its names, ids and classes match already, and in doubt a rule may be hiding something.
            return b"\1" * self._count
        self._document.work.left -= _ANSWER_STEPS * len(nodes)
        answers = bytearray(self._count)
        for node in nodes:
            number = node.attrs.get(_NUMBER) or ""
            if number.isascii() and number.isdigit() and int(number[:9]) < self._count:
                answers[int(number[:9])] = True
        return bytes(answers)


@cython.cfunc
def _without_attributes(compound: bytes) -> bytes:
    """Their values may hold anything, but cost no search. A comment may hide a bracket."""
    pieces: list[bytes] = []
    at: index = 0
    is_plain = b"/*" not in compound and b"\\[" not in compound
    while is_plain and (start := compound.find(b"[", at)) >= 0:
        pieces.append(compound[at:start])
        at = find_stop(compound, start + 1, len(compound), CLOSE_BRACKET) + 1
    return b"".join(pieces) + compound[at:]
