cimport cython

from crmpy.mail.html.structs cimport Attribute, Node
from crmpy.mail.work cimport Work
from crmpy.native cimport const_u8p, index, u8, u8p, u32, u64


@cython.final
cdef class Document:
    cdef bytes source, doctype
    cdef Work work
    cdef Node root, head, body
    cdef list sheets, _chunks
    cdef bint quirks
    cdef index _room
    cdef u8p _free, attribute_names

    cdef u8p allocate(self, index size) except NULL
    cdef Node new_node(self, u64 name, u32 flags, const_u8p text, index size) except NULL
    cdef Node copy(self, Node node) except NULL


cdef void attach(Node node, Node parent, Node before) noexcept
cdef Attribute attribute(Node node, u64 name) noexcept
cdef bytes value_of(Node node, u64 name)
cdef Node following(Node node) noexcept
cdef bytes tag_name(Node node)
