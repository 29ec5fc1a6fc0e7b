cimport cython

from crmpy.mail.html.dom cimport Document
from crmpy.mail.html.structs cimport Key, Node
from crmpy.native cimport const_u8p, i32, index, u8, u64


@cython.final
cdef class ElementIndex:
    cdef Document _document
    cdef Key *_table
    cdef index _mask

    cdef i32 _add_element(self, Node node) except -1
    cdef void _add(self, Node node, u64 name) noexcept
    cdef u64 _hashed(self, u8 sign, const_u8p text, index size) noexcept
    cdef inline index _slot(self, u64 name) noexcept
    cdef Key first(self, u64 name) noexcept
