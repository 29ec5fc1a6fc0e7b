cimport cython

from crmpy.mail.mime.field_names cimport FieldName
from crmpy.native cimport const_u8p, index, u32


@cython.final
cdef class FieldCursor:
    cdef FieldName field
    cdef index start, end, line
    cdef bytes _message
    cdef const_u8p _text
    cdef index _size, _given, _met, _shown_at
    cdef u32 _shown
    cdef bint _regular_only
    cdef list _awaited

    cdef bint advance(self) except -1
    cdef bytes value(self)
    cdef index _colon(self, index line) noexcept
    cdef bint _fields_resume(self) noexcept
    cdef index _last_shown(self) except -2
    cdef bint _take_awaited(self) except -1
