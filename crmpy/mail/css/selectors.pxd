cimport cython

from crmpy.mail.css.element_index cimport ElementIndex
from crmpy.mail.css.structs cimport Compound, Simple
from crmpy.mail.html.dom cimport Document
from crmpy.mail.html.structs cimport Key
from crmpy.native cimport const_u8p, index, u8, u32, u64


@cython.final
cdef class Selector:
    cdef Compound subject
    cdef Key candidates
    cdef u64 specificity
    cdef u32 target
    cdef bint may_match, may_be_invalid
    cdef Document _document
    cdef ElementIndex _index
    cdef const_u8p _data
    cdef Compound _compounds
    cdef Simple _simples
    cdef index _compound_count, _simple_count, _depth
    cdef bint _in_has, _past_element

    cdef bint parse(self, const_u8p data, index at, index end) except -1
    cdef Compound _read_complex(self, index at, index end, bint is_relative) except? NULL
    cdef index _read_compound(self, index at, index end, Compound compound) except -2
    cdef index _read_type(self, index at, index end, Compound compound) noexcept
    cdef index _read_pseudo(self, index at, index end, Compound compound) except -2
    cdef bint _read_arguments(self, index at, index end, Simple simple, u32 pseudo) except -1
    cdef Simple _add(self, Compound compound, u8 kind) noexcept
    cdef void _require(self, Compound compound, u64 name) noexcept
    cdef void _doubt(self, Simple simple) noexcept
