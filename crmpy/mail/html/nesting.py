"""The HTML standard's stack of open elements, and its list of active formatting elements.

They decide which styles reach a text when tags are left open or closed out of order.
"""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.html.dom import Document, attach
from cython.cimports.crmpy.mail.html.structs import (
    ACTIVE,
    FRAME,
    MARKER,
    OPEN,
    SCOPE,
    SPECIAL,
    TABLE,
    TABLE_PART,
    TEXT,
    Node,
)
from cython.cimports.crmpy.mail.scanning import named
from cython.cimports.crmpy.native import i32, index, u32, u32p, u64
from cython.cimports.libc.string import memcmp

# Chromium puts deeper elements beside their parent.
DEEPEST = cython.declare(index, 512)


class OpenElements:
    """`current` is the innermost open element, and `latest` the last active one, or null."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._work = document.work
        # How many open elements have a name that ends in each byte, which spares most searches.
        self._counts = cython.cast(u32p, document.allocate(4 * 256))
        self._depth: index = 1
        self.latest: Node = cython.NULL
        self.current: Node = cython.NULL
        self._open_inside(document.body, document.root)

    def place(self, node: Node, parent: Node) -> cython.void:
        """What has no place between a table's cells goes in front of the table."""
        if parent.flags & FRAME and not node.flags & TABLE_PART:
            while not parent.flags & TABLE:
                parent = parent.outer
            attach(node, parent.parent, parent)
        elif self._depth > DEEPEST and not node.flags & TEXT:
            attach(node, parent.parent, cython.NULL)
        else:
            attach(node, parent, cython.NULL)

    def push(self, node: Node) -> cython.void:
        self._open_inside(node, self.current)
        if node.flags & MARKER:
            self._list_after(node, self.latest)

    def enter(self, node: Node) -> cython.void:
        self.place(node, self.current)
        self.push(node)

    def _open_inside(self, node: Node, outer: Node) -> cython.void:
        node.flags |= OPEN
        node.outer, node.inner = outer, outer.inner
        if outer.inner:
            outer.inner.outer = node
        else:
            self.current = node
        outer.inner = node
        self._counts[node.name & 255] += 1
        self._depth += 1

    def remove(self, node: Node) -> cython.void:
        """Close this element alone."""
        node.flags &= ~OPEN
        node.outer.inner = node.inner
        if node.inner:
            node.inner.outer = node.outer
        else:
            self.current = node.outer
        self._counts[node.name & 255] -= 1
        self._depth -= 1
        while node.flags & MARKER and node.flags & ACTIVE:
            self.deactivate(self.latest)

    def close(self, node: Node) -> cython.void:
        """Close the element, if there is one, and all that are open inside it."""
        while node and node.flags & OPEN:
            self.remove(self.current)

    def find(self, name: u64, barriers: u32) -> Node:
        """The innermost open element of that name, unless one with a barrier's flag comes first."""
        node: Node = self.current if self._counts[name & 255] else cython.NULL
        while node and node.name != name:
            self._work.spend(prices.VISIT)
            node = cython.NULL if node.flags & barriers else node.outer
        return node

    def find_outside(self, name: u64, barrier: u64, other_barrier: u64) -> Node:
        """The same, within the current scope and with two more names as barriers."""
        node: Node = self.current if self._counts[name & 255] else cython.NULL
        while node and node.name != name:
            self._work.spend(prices.VISIT)
            is_barrier: cython.bint = node.name in (barrier, other_barrier)
            node = cython.NULL if is_barrier or node.flags & SCOPE else node.outer
        return node

    def close_item(self, name: u64, other: u64) -> cython.void:
        """An item of a list ends the one before it."""
        node: Node = self.current
        while node.name not in (name, other):
            self._work.spend(prices.VISIT)
            is_passed: cython.bint = node.name in (named(b"address"), named(b"div"), named(b"p"))
            if node.flags & SPECIAL and not is_passed:
                return
            node = node.outer
        self.close(node)

    def nearest(self, flags: u32) -> Node:
        node: Node = self.current
        while node and not node.flags & flags:
            self._work.spend(prices.VISIT)
            node = node.outer
        return node

    def activate(self, node: Node) -> cython.void:
        """No more than three of the same start tag stay active."""
        twins: index = 0
        other: Node = self.latest
        while other and not other.flags & MARKER:
            self._work.spend(prices.VISIT)
            if other.size == node.size:
                self._work.spend(prices.VISIT + node.size // 16)
                twins += not memcmp(other.text, node.text, node.size)
            if twins == 3:
                self.deactivate(other)
                break
            other = other.earlier
        self._list_after(node, self.latest)

    def _list_after(self, node: Node, earlier: Node) -> cython.void:
        node.flags |= ACTIVE
        node.earlier = earlier
        node.later = earlier.later if earlier else cython.NULL
        if earlier:
            earlier.later = node
        if node.later:
            node.later.earlier = node
        else:
            self.latest = node

    def deactivate(self, node: Node) -> cython.void:
        if not node.flags & ACTIVE:
            return
        node.flags &= ~ACTIVE
        if node.earlier:
            node.earlier.later = node.later
        if node.later:
            node.later.earlier = node.earlier
        else:
            self.latest = node.earlier

    def find_active(self, name: u64) -> Node:
        node: Node = self.latest
        while node and node.name != name:
            self._work.spend(prices.VISIT)
            node = cython.NULL if node.flags & MARKER else node.earlier
        return node

    def reopen(self) -> i32:
        """Formatting that a block's end cut short goes on in what follows."""
        node: Node = self.latest
        if not node or node.flags & OPEN:
            return 0
        while node.earlier and not node.earlier.flags & OPEN:
            node = node.earlier
        while node and not self._work.is_spent():
            twin: Node = self._document.copy(node)
            self.enter(twin)
            self._list_after(twin, node)
            self.deactivate(node)
            node = twin.later
        return 0

    def end_formatting(self, element: Node) -> i32:
        """The standard's "adoption agency": blocks that are open inside the element stay open."""
        for _ in range(8):
            if not element.flags & OPEN:
                break
            block: Node = cython.NULL
            node: Node = self.current
            while node != element:
                self._work.spend(prices.VISIT)
                if node.flags & SCOPE:
                    return 0
                if node.flags & SPECIAL:
                    block = node
                node = node.outer
            if not block:
                self.close(element)
                break
            element = self._adopt(element, block)
        else:
            return 0
        self.deactivate(element)
        return 0

    def _adopt(self, element: Node, block: Node) -> Node:
        """Move the block out of the element, and put a copy of the element inside the block."""
        bookmark: Node = element
        moved: Node = block
        node: Node = block.outer
        passed: index = 0
        twin: Node
        while node != element:
            passed += 1
            if passed <= 3 and node.flags & ACTIVE:
                twin = self._document.copy(node)
                self._open_inside(twin, node)
                self._list_after(twin, node)
                if moved == block:
                    bookmark = twin
                attach(moved, twin, cython.NULL)
                moved = twin
            self.deactivate(node)
            self.remove(node)
            node = node.outer
        if element.outer.flags & FRAME:
            self.place(moved, element.outer)
        else:
            attach(moved, element.outer, cython.NULL)
        twin = self._document.copy(element)
        while block.first:
            self._work.spend(prices.VISIT)
            attach(block.first, twin, cython.NULL)
        attach(twin, block, cython.NULL)
        self._list_after(twin, bookmark)
        self.deactivate(element)
        self.remove(element)
        self._open_inside(twin, block)
        return twin
