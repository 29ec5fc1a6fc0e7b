cimport cython

from crmpy.mail.css.declarations cimport Declarations, Setting
from crmpy.mail.html.dom cimport Document
from crmpy.mail.css.sheets cimport Sheets
from crmpy.mail.css.structs cimport f64p
from crmpy.mail.html.structs cimport Node
from crmpy.mail.work cimport Work
from crmpy.native cimport i32, index, u8p, u32, u64, u64p


@cython.final
cdef class Style:
    cdef Sheets sheets
    cdef u64 present, ranked
    cdef f64p numbers
    cdef u8p units
    cdef u64p _ranks
    cdef bint quirks
    cdef bytes content
    cdef dict variables
    cdef list _deferred
    cdef Document _document
    cdef Work _work
    cdef Declarations _declarations

    cdef i32 compute(self, Node node, u32 target, dict[bytes, bytes] variables) except -1
    cdef i32 _add_defaults(self, Node node) except -1
    cdef i32 _add_hints(self, Node node) except -1
    cdef i32 _add_hint(self, Node node, u64 name, bytes opening) except -1
    cdef i32 _add(self, list[Setting] settings, u64 rank) except -1
    cdef void _set(self, Setting setting, u64 rank) noexcept
    cdef i32 _resolve_variables(self) except -1
    cdef i32 _finish_animation(self, bytes value) except -1
    cdef bytes _substituted(self, bytes text, index depth)
