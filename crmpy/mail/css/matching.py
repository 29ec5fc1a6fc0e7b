"""Whether an element matches a selector: YES, NO or MAYBE. Every step is paid for as it is taken.

Once the budget is spent, the answers mean nothing, and the page is read as unseen.
"""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.css import structs as css
from cython.cimports.crmpy.mail.css.structs import MAYBE, NO, YES, Compound, Simple
from cython.cimports.crmpy.mail.html.dom import Document, attribute, following, value_of
from cython.cimports.crmpy.mail.html.structs import CONDITIONAL, FOREIGN, TEXT, Attribute, Node
from cython.cimports.crmpy.mail.html.tokens import Tokenizer
from cython.cimports.crmpy.mail.scanning import is_blank, lower, named
from cython.cimports.crmpy.native import i32, index, u8


class Matcher:
    def __init__(self, document: Document) -> None:
        self._work = document.work
        self._tags = Tokenizer(document.source, document)

    def matches(self, compound: Compound, node: Node) -> i32:
        """For the selector that ends in this compound."""
        own: i32 = self._fits(compound, node)
        if own == NO or not compound.left:
            return own
        best: i32 = NO
        while best < own and self._work.spend(prices.VISIT):
            node = node.previous if compound.combinator in b"+~" else node.parent
            if not node:
                break
            if not node.flags & TEXT:
                best = max(best, self.matches(compound.left, node))
                if compound.combinator in b"+>":
                    break
        return min(own, best)

    def _has(self, compound: Compound, anchor: Node) -> i32:
        """Whether the relative selector that starts with this compound finds an element."""
        combinator: u8 = compound.combinator
        node: Node = anchor.next if combinator in b"+~" else anchor.first
        best: i32 = NO
        while node and best < YES and self._work.spend(prices.VISIT):
            if not node.flags & TEXT:
                own: i32 = self._fits(compound, node)
                if own != NO and compound.right:
                    own = min(own, self._has(compound.right, node))
                best = max(best, own)
                if combinator == ord("+"):
                    break
            if combinator == ord(" ") and node.first:
                node = node.first
                continue
            while combinator == ord(" ") and not node.next and node.parent != anchor:
                node = node.parent
            node = node.next
        return best

    def _fits(self, compound: Compound, node: Node) -> i32:
        key: Simple = compound.keys
        while key:
            if not (
                self._work.spend(prices.SELECTOR_TEST + node.key_count) and _has_key(node, key)
            ):
                return NO
            key = key.next
        answer: i32 = YES if self._work.spend(prices.VISIT) else NO
        simple: Simple = compound.simples
        while simple and answer != NO and self._work.spend(prices.SELECTOR_TEST):
            answer = min(answer, self._test(simple, node))
            simple = simple.next
        return answer

    def _test(self, simple: Simple, node: Node) -> i32:
        kind: u8 = simple.kind
        if kind == css.HAS_ATTRIBUTE:
            given: Attribute = self._tags.find_attribute(node, simple.name)
            if not given or not self._compare(simple, given):
                return NO
            # In SVG, the case of names and values matters.
            return MAYBE if node.flags & FOREIGN and simple.ignores_case else YES
        if kind == css.NTH:
            first: i32 = (
                self._is_nth(simple, node, False) if simple.counting & css.FROM_FIRST else YES
            )
            if first == NO or not simple.counting & css.FROM_LAST:
                return first
            return min(first, self._is_nth(simple, node, True))
        if kind in (css.IS, css.HAS):
            return self._any(simple, node)
        if kind == css.NOT:
            return YES - self._any(simple, node)
        if kind == css.ROOT:
            return NO if node.parent else YES
        if kind == css.LINK:
            is_anchor: cython.bint = node.name in (named(b"a"), named(b"area"))
            return YES if is_anchor and attribute(node, named(b"href")) else NO
        if kind == css.EMPTY:
            return self._is_empty(node)
        if kind == css.CHECKED:
            return self._is_checked(node)
        return NO if kind == css.NEVER else MAYBE

    def _any(self, simple: Simple, node: Node) -> i32:
        best: i32 = NO
        argument: Compound = simple.arguments
        while argument and best < YES and self._work.spend(prices.VISIT):
            if simple.kind == css.HAS:
                best = max(best, self._has(argument, node))
            else:
                best = max(best, self.matches(argument, node))
            argument = argument.alternative
        return best

    def _is_nth(self, simple: Simple, node: Node, from_last: cython.bint) -> i32:
        place: index = 0
        sibling: Node = node
        while sibling and self._work.spend(prices.VISIT):
            is_other: cython.bint = simple.counting & css.OF_TYPE != 0 and sibling.name != node.name
            if not sibling.flags & TEXT and not is_other:
                counts: i32 = self._any(simple, sibling) if simple.arguments else YES
                if counts == MAYBE or (counts == NO and sibling == node):
                    return counts
                place += counts == YES
                if simple.step <= 0 and place > simple.offset:
                    return NO
            sibling = sibling.next if from_last else sibling.previous
        place -= simple.offset
        if not simple.step:
            return NO if place else YES
        return YES if place % simple.step == 0 and place // simple.step >= 0 else NO

    def _is_empty(self, node: Node) -> i32:
        child: Node = node.first
        while child and self._work.spend(prices.VISIT):
            if not child.flags & TEXT or (child.size and not child.flags & CONDITIONAL):
                return NO
            child = child.next
        return YES

    def _is_checked(self, node: Node) -> i32:
        if node.name == named(b"option"):
            return MAYBE
        if node.name != named(b"input") or not self._tags.find_attribute(node, named(b"checked")):
            return NO
        given: Attribute = attribute(node, named(b"type"))
        self._work.spend(prices.DECLARATION + (given.size if given else 0))
        kind: bytes = value_of(node, named(b"type")).lower()
        if kind != b"radio":
            return YES if kind == b"checkbox" else NO
        # A later button of the same group would take its mark.
        node = following(node)
        while node and self._work.spend(prices.SELECTOR_TEST):
            if node.name == named(b"input") and self._tags.find_attribute(node, named(b"checked")):
                return MAYBE
            node = following(node)
        return YES

    def _compare(self, simple: Simple, given: Attribute) -> cython.bint:
        spare: index = given.size - simple.size
        if not simple.comparison:
            return True
        if spare < 0 or (not simple.size and simple.comparison not in b"=|"):
            return False
        if simple.comparison == ord("$"):
            return self._is_at(simple, given, spare)
        if simple.comparison == ord("|") and spare:
            return given.value[simple.size] == ord("-") and self._is_at(simple, given, 0)
        if simple.comparison in b"=|^":
            return (not spare or simple.comparison == ord("^")) and self._is_at(simple, given, 0)
        start: index = 0
        at: index
        for at in range(given.size + 1):
            if not self._work.spend(prices.SEARCHED_BYTE):
                break
            if simple.comparison == ord("*"):
                if at <= spare and self._is_at(simple, given, at):
                    return True
            elif at == given.size or is_blank(given.value[at]):
                if at - start == simple.size and self._is_at(simple, given, start):
                    return True
                start = at + 1
        return False

    def _is_at(self, simple: Simple, given: Attribute, at: index) -> cython.bint:
        same: index = 0
        while same < simple.size and (
            lower(given.value[at + same]) == lower(simple.value[same])
            if simple.ignores_case
            else given.value[at + same] == simple.value[same]
        ):
            same += 1
        self._work.spend(prices.SEARCHED_BYTE * same)
        return same == simple.size


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _has_key(node: Node, key: Simple) -> cython.bint:
    at: index = 0
    while at < node.key_count and node.keys[at].name != key.name:
        at += 1
    return at < node.key_count
