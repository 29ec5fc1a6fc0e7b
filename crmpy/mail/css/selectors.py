"""Matching selectors. Names, ids, classes and combinators are matched here, and the rest by lexbor.

Nearly every rule in mail names a class that its page lacks, or needs no more than these.
"""

import cython
from cython.cimports.crmpy.mail.css.keys import Keys
from cython.cimports.crmpy.mail.css.syntax import (
    find_stop,
    past_blanks,
    past_comment,
    read_name,
)
from cython.cimports.crmpy.mail.html import structs as css
from cython.cimports.crmpy.mail.html.dom import Document
from cython.cimports.crmpy.mail.html.names import Names
from cython.cimports.crmpy.mail.html.structs import Compound, CompoundRecord, Key, Node, u64p
from cython.cimports.crmpy.mail.scanning import extended, is_digit, named, starts_with
from cython.cimports.crmpy.native import const_u8p, index, u8, u32, u64

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.mail.css.lexbor import Matcher

MOST_COMPOUNDS = cython.declare(index, 32)
MOST_NAMES = cython.declare(index, 128)
TRY_STEPS = cython.declare(index, 12)
HIGHEST_SPECIFICITY = cython.declare(u64, (1 << 28) - 1)
INVALID = cython.declare(index, -1)

NEVER = cython.declare(u32, 1)
FOR_LIBRARY = cython.declare(u32, 2)
PSEUDOS = cython.declare(Names, Names(256))
# States that a message is not in when it is opened, and parts of elements that hold no text.
PSEUDOS.add(
    b"""active autofill backdrop file-selector-button first-letter focus focus-visible
    focus-within fullscreen host hover marker modal placeholder popover-open selection target
    visited""",
    NEVER,
)
PSEUDOS.add(
    b"""checked default defined dir disabled empty enabled first-child first-of-type has
    in-range indeterminate invalid is lang last-child last-of-type not nth-child nth-last-child
    nth-last-of-type nth-of-type only-child only-of-type open optional out-of-range
    placeholder-shown read-only read-write required valid where""",
    FOR_LIBRARY,
)


class Selector:
    """One complex selector at a time. `may_match` is false if the page lacks what it names."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._keys = Keys(document)
        self._library: Matcher | None = None
        room: index = MOST_COMPOUNDS * cython.sizeof(CompoundRecord)
        self._compounds = cython.cast(Compound, document.allocate(room))
        self._names = cython.cast(u64p, document.allocate(8 * MOST_NAMES))

    def parse(self, data: const_u8p, at: index, end: index) -> cython.bint:
        """Whether it is valid. `data` must last while the selector is in use."""
        self._data = data
        self._count: index = 0
        self._name_count: index = 0
        self.may_match = True
        self.target: u32 = css.ITSELF
        self._document.work.left -= TRY_STEPS + 5 * (end - at)
        combinator: u8 = 0
        at = past_blanks(data, at, end)
        while True:
            if not self.may_match:
                self._count = self._name_count = 0
            elif self._count == MOST_COMPOUNDS:
                self._document.work.left = -1
                return False
            compound: Compound = cython.address(self._compounds[self._count])
            self._count += 1
            compound.combinator = combinator
            start: index = at
            at = self._read_compound(at, end, compound)
            if at <= start:
                return False
            start, at = at, past_blanks(data, at, end)
            if at >= end:
                return True
            combinator = ord(" ")
            if data[at] in (ord(">"), ord("+"), ord("~")):
                combinator = data[at]
                at = past_blanks(data, at + 1, end)
            elif at == start:
                return False

    def _read_compound(self, at: index, end: index, compound: Compound) -> index:
        data: const_u8p = self._data
        compound.start, compound.first_key = at, self._name_count
        compound.needs_library = False
        compound.answers = cython.NULL
        name: u64 = named(b"")
        if at < end and data[at] == ord("*"):
            at += 1
        elif not is_digit(data[at]):
            at = read_name(data, at, end, True, cython.address(name))
        self._require(name if name != named(b"") else named(b"*"))
        compound.end = at
        while 0 <= at < end:
            start: index = at + 1
            if data[at] in (ord("."), ord("#")):
                name = extended(named(b""), data[at])
                at = read_name(data, start, end, self._document.quirks, cython.address(name))
                if at == start or is_digit(data[start]):
                    return INVALID
                self._require(name)
            elif data[at] == ord("["):
                name = named(b"")
                read_name(data, past_blanks(data, start, end), end, True, cython.address(name))
                self.may_match &= self._document.attribute_names[name >> 56]
                compound.needs_library = True
                at = min(find_stop(data, start, end, css.CLOSE_BRACKET) + 1, end)
            elif data[at] == ord(":"):
                at = self._read_pseudo(start, end, compound)
            elif starts_with(data + at, b"/*"):
                at = past_comment(data, at, end)
            else:
                break
            if self.target == css.ITSELF:
                compound.end = at
        compound.last_key = self._name_count
        return at

    def _read_pseudo(self, at: index, end: index, compound: Compound) -> index:
        data: const_u8p = self._data
        is_vendors: cython.bint = starts_with(data + at, b":-webkit-")
        name: u64 = named(b"")
        at = read_name(data, at + (data[at] == ord(":")), end, True, cython.address(name))
        if at < end and data[at] == ord("("):
            at = min(find_stop(data, at + 1, end, css.CLOSE_BRACKET) + 1, end)
        if name in (named(b"before"), named(b"after")):
            self.target = css.BEFORE if name == named(b"before") else css.AFTER
        elif name in (named(b"root"), named(b"scope")):
            self._require(named(b"html"))
        elif name in (named(b"link"), named(b"any-link")):
            self._require(named(b"a"))
        elif PSEUDOS.find(name) == FOR_LIBRARY:
            compound.needs_library = True
        elif PSEUDOS.find(name) == NEVER or is_vendors or name == named(b"first-line"):
            self.may_match = False
        else:
            return INVALID
        return at

    def _require(self, name: u64) -> cython.void:
        if not self.may_match:
            return
        if self._name_count == MOST_NAMES:
            self._document.work.left = -1
            return
        self._names[self._name_count] = name
        self._name_count += 1
        self.may_match = self._keys.first(name) != cython.NULL

    def candidates(self) -> Key:
        """A chain of keys that has every element that may match."""
        return self._keys.first(self._names[self._name_count - 1])

    def matches(self, node: Node) -> cython.bint:
        return self._matches_up_to(self._count - 1, node)

    def _matches_up_to(self, last: index, node: Node) -> cython.bint:
        compound: Compound = cython.address(self._compounds[last])
        if not self._fits(compound, node):
            return False
        is_sibling: cython.bint = compound.combinator in (ord("+"), ord("~"))
        while last and self._document.work.left >= 0:
            node = node.previous if is_sibling else node.parent
            self._document.work.left -= 3
            if not node:
                break
            if not node.flags & css.TEXT:
                if self._matches_up_to(last - 1, node):
                    return True
                if compound.combinator in (ord("+"), ord(">")):
                    break
        return not last

    def _fits(self, compound: Compound, node: Node) -> cython.bint:
        wanted: index
        for wanted in range(compound.first_key, compound.last_key):
            self._document.work.left -= TRY_STEPS + node.key_count
            held: index = 0
            while held < node.key_count and node.keys[held].name != self._names[wanted]:
                held += 1
            if held == node.key_count:
                return False
        if not compound.needs_library:
            return True
        if not compound.answers:
            if self._library is None:
                from crmpy.mail.css import lexbor

                self._library = lexbor.Matcher(self._document, self._keys.count)
            answers: bytes = self._library.answers(self._data[compound.start : compound.end])
            compound.answers = answers
        fits: cython.bint = compound.answers[node.number]
        return fits


def specificity(data: const_u8p, at: index, end: index, depth: index) -> u64:
    """The highest among a list of selectors: ids, classes and names, in ten bits each."""
    highest: u64 = 0
    total: u64 = 0
    while at < end:
        byte: u8 = data[at]
        name: u64 = named(b"")
        start: index = at + (byte in (ord("#"), ord("."), ord(":")))
        at = max(read_name(data, start, end, True, cython.address(name)), at + 1)
        if byte == ord(","):
            highest, total = max(highest, total), 0
        elif byte == ord("/"):
            at = past_comment(data, at - 1, end)
        elif byte == ord("["):
            at = find_stop(data, at, end, css.CLOSE_BRACKET) + 1
            total += 1 << 10
        elif byte == ord(":") and data[at] == ord("("):
            start, at = at + 1, find_stop(data, at + 1, end, css.CLOSE_BRACKET) + 1
            if name in (named(b"is"), named(b"not"), named(b"has")) and depth < 8:
                total += specificity(data, start, min(at - 1, end), depth + 1)
            elif name != named(b"where"):
                total += 1 << 10
        elif name != named(b""):
            total += 1 << (20 if byte == ord("#") else 10 if byte in (ord("."), ord(":")) else 0)
    return min(max(highest, total), HIGHEST_SPECIFICITY)
