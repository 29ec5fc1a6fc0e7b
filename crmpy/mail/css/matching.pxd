cimport cython

from crmpy.mail.css.structs cimport Compound, Simple
from crmpy.mail.html.structs cimport Attribute, Node
from crmpy.mail.html.tokens cimport Tokenizer
from crmpy.mail.work cimport Work
from crmpy.native cimport const_u8p, i32, index


@cython.final
cdef class Matcher:
    cdef Work _work
    cdef Tokenizer _tags

    cdef i32 matches(self, Compound compound, Node node) except -1
    cdef i32 _has(self, Compound compound, Node anchor) except -1
    cdef i32 _fits(self, Compound compound, Node node) except -1
    cdef i32 _test(self, Simple simple, Node node) except -1
    cdef i32 _any(self, Simple simple, Node node) except -1
    cdef i32 _is_nth(self, Simple simple, Node node, bint from_last) except -1
    cdef i32 _is_empty(self, Node node) noexcept
    cdef i32 _is_checked(self, Node node) except -1
    cdef bint _compare(self, Simple simple, Attribute given) noexcept
    cdef bint _is_at(self, Simple simple, Attribute given, index at) noexcept
