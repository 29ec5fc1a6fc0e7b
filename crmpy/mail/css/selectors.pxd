cimport cython

from crmpy.mail.html.dom cimport Document
from crmpy.mail.css.keys cimport Keys
from crmpy.mail.html.structs cimport Compound, Key, Node, u64p
from crmpy.native cimport const_u8p, index, u8, u32, u64


@cython.final
cdef class Selector:
    cdef Document _document
    cdef Keys _keys
    cdef object _library
    cdef const_u8p _data
    cdef Compound _compounds
    cdef u64p _names
    cdef index _count, _name_count
    cdef bint may_match
    cdef u32 target

    cdef bint parse(self, const_u8p data, index at, index end) except -1
    cdef index _read_compound(self, index at, index end, Compound compound) noexcept
    cdef index _read_pseudo(self, index at, index end, Compound compound) noexcept
    cdef void _require(self, u64 name) noexcept
    cdef Key candidates(self) noexcept
    cdef bint matches(self, Node node) except -1
    cdef bint _matches_up_to(self, index last, Node node) except -1
    cdef bint _fits(self, Compound compound, Node node) except -1


cdef u64 specificity(const_u8p data, index at, index end, index depth) noexcept
