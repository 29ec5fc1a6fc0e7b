"""A page's tree of nodes, in memory that lasts as long as its Document."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.html.structs import ACTIVE, OPEN, Attribute, Node, NodeRecord
from cython.cimports.crmpy.mail.work import Work
from cython.cimports.crmpy.native import const_u8p, index, u8p, u32, u64

# Below the size at which the allocator asks the system for fresh pages each time.
LARGEST_CHUNK = cython.declare(index, 1 << 16)


class Document:
    """`sheets` has each style element's (media, text).

    `attribute_names[name >> 56]` is set if any element may have that attribute.
    """

    def __init__(self, source: bytes, work: Work) -> None:
        self.source = source
        self.work = work
        self.sheets: list[tuple[bytes, bytes]] = []
        self.doctype = b""
        self.quirks = True
        self.root: Node = cython.NULL
        self.head: Node = cython.NULL
        self.body: Node = cython.NULL
        self._chunks: list[bytearray] = []
        self._room: index = 0
        self.attribute_names: u8p = self.allocate(256)

    def allocate(self, size: index) -> u8p:
        """Zeroed bytes."""
        size = (size + 8) & ~7
        if size > self._room:
            self._room = max(size, min(LARGEST_CHUNK, 2048 + 4 * len(self.source)))
            chunk = bytearray(self._room)
            self._chunks.append(chunk)
            self._free: u8p = chunk
        self._room -= size
        self._free += size
        return self._free - size

    def new_node(self, name: u64, flags: u32, text: const_u8p, size: index) -> Node:
        self.work.spend(prices.NODE)
        node = cython.cast(Node, self.allocate(cython.sizeof(NodeRecord)))
        node.name = name
        node.flags = flags
        node.text = text
        node.size = size
        return node

    def copy(self, node: Node) -> Node:
        """A new element for the same start tag, whose attributes will all be read again."""
        twin: Node = self.new_node(node.name, node.flags & ~(OPEN | ACTIVE), node.text, node.size)
        twin.attributes = node.attributes
        self.work.spend(prices.REREAD_TAG_BYTE * node.size)
        return twin


def attach(node: Node, parent: Node, before: Node) -> cython.void:
    """Move the node into `parent`: in front of `before`, or last if that is null."""
    if node.parent:
        _join(node.parent, node.previous, node.next)
    node.parent = parent
    _join(parent, before.previous if before else parent.last, node)
    _join(parent, node, before)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _join(parent: Node, left: Node, right: Node) -> cython.void:
    if left:
        left.next = right
    else:
        parent.first = right
    if right:
        right.previous = left
    else:
        parent.last = left


def attribute(node: Node, name: u64) -> Attribute:
    found: Attribute = node.attributes
    while found and found.name != name:
        found = found.next
    return found


def value_of(node: Node, name: u64) -> bytes:
    found: Attribute = attribute(node, name)
    value: bytes = found.value[: found.size] if found else b""
    return value


def following(node: Node) -> Node:
    """The next node in the order of the page, or null."""
    if node.first:
        return node.first
    while node and not node.next:
        node = node.parent
    return node.next if node else node


def tag_name(node: Node) -> bytes:
    """An element's name as it was written. One that was only implied has just that as its text."""
    end: index = 1
    while end < node.size and node.text[end] not in b"/> \t\r\n\f":
        end += 1
    name: bytes = node.text[1:end] if node.size else node.text
    return name
