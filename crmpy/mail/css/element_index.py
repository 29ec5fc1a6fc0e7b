"""An index of a page's elements by `name`, `#id` and `.class`. All of them are under `*`."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.html.dom import Document, attribute, following
from cython.cimports.crmpy.mail.html.structs import TEXT, Attribute, Key, Keyp, KeyRecord, Node
from cython.cimports.crmpy.mail.scanning import extended, is_blank, lower, named
from cython.cimports.crmpy.native import const_u8p, i32, index, u8, u64


@cython.cfunc
@cython.exceptval(check=False)
def _most_keys(node: Node) -> index:
    classes: Attribute = attribute(node, named(b"class"))
    count: index = 2 + (attribute(node, named(b"id")) != cython.NULL)
    at: index
    for at in range(classes.size if classes else 0):
        count += not is_blank(classes.value[at]) and (not at or is_blank(classes.value[at - 1]))
    return count


class ElementIndex:
    def __init__(self, document: Document) -> None:
        self._document = document
        elements: index = 0
        total: index = 0
        node: Node = document.root
        while node:
            if not node.flags & TEXT:
                node.key_count = _most_keys(node)
                elements += 1
                total += node.key_count - 1
            node = following(node)
        document.work.spend(prices.CLASS * (total - elements))
        self._mask: index = 7
        while self._mask < 2 * total and not document.work.is_spent():
            self._mask += self._mask + 1
        self._table = cython.cast(Keyp, document.allocate(cython.sizeof(Key) * (self._mask + 1)))
        node = document.root
        while node and not document.work.is_spent():
            if not node.flags & TEXT:
                self._add_element(node)
            node = following(node)

    def _add_element(self, node: Node) -> i32:
        room: index = cython.sizeof(KeyRecord) * node.key_count
        node.keys = cython.cast(Key, self._document.allocate(room))
        node.key_count = 0
        self._add(node, named(b"*"))
        self._add(node, node.name)
        given: Attribute = attribute(node, named(b"id"))
        if given:
            self._add(node, self._hashed(ord("#"), given.value, given.size))
        given = attribute(node, named(b"class"))
        start: index = 0
        at: index
        for at in range(given.size + 1 if given else 0):
            if at == given.size or is_blank(given.value[at]):
                if start < at and not self._document.work.is_spent():
                    self._add(node, self._hashed(ord("."), given.value + start, at - start))
                start = at + 1
        return 0

    def _add(self, node: Node, name: u64) -> cython.void:
        slot: index = self._slot(name)
        key: Key = cython.address(node.keys[node.key_count])
        key.name, key.node, key.alike = name, node, self._table[slot]
        self._table[slot] = key
        node.key_count += 1

    def _hashed(self, sign: u8, text: const_u8p, size: index) -> u64:
        name: u64 = extended(named(b""), sign)
        at: index
        for at in range(size):
            name = extended(name, lower(text[at]) if self._document.quirks else text[at])
        return name

    def _slot(self, name: u64) -> index:
        slot: index = (name ^ name >> 24) & self._mask
        while self._table[slot] and self._table[slot].name != name:
            self._document.work.spend(prices.VISIT)
            slot = (slot + 1) & self._mask
        return slot

    def first(self, name: u64) -> Key:
        """The start of the chain of keys with this name, or null."""
        key: Key = self._table[self._slot(name)]
        return key
