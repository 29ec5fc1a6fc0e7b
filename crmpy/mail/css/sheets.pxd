cimport cython

from crmpy.mail.css.declarations cimport Declarations
from crmpy.mail.html.dom cimport Document
from crmpy.mail.css.matching cimport Matcher
from crmpy.mail.css.selectors cimport Selector
from crmpy.mail.html.structs cimport Node
from crmpy.mail.work cimport Work
from crmpy.native cimport const_u8p, i32, index, u64


@cython.final
cdef class Sheets:
    cdef list blocks, rules
    cdef dict last_frames
    cdef Document _document
    cdef Work _work
    cdef Declarations _declarations
    cdef Selector _selector
    cdef Matcher _matcher
    cdef bint _in_doubt
    cdef dict _layers
    cdef u64 _layer, _order
    cdef index _depth

    cdef i32 _read(self, const_u8p data, index at, index end, bytes outer) except -1
    cdef i32 _read_at_rule(
        self, const_u8p data, index at, index brace, index end, bytes outer
    ) except -1
    cdef i32 _read_rule(self, bytes selectors, const_u8p data, index at, index end) except -1
    cdef i32 _read_frames(self, bytes name, const_u8p data, index at, index end) except -1
    cdef u64 _layer_number(self, bytes name) except? 0
    cdef i32 _apply(self, bytes selectors, const_u8p data, index at, index end) except -1
    cdef i32 _note(self, Node node, u64 rank) except -1
