cimport cython

from crmpy.mail.work cimport Work
from crmpy.native cimport f64, index, u8


@cython.final
cdef class Setting:
    cdef u8 slot, unit
    cdef bint is_important
    cdef f64 number
    cdef bytes name, text


@cython.final
cdef class Declarations:
    cdef Work _work
    cdef object _values
    cdef dict _blocks, _met, _parsed

    cdef list block(self, bytes text)
    cdef list declaration(self, bytes text)
    cdef bint holds(self, bytes rule, bytes condition) except -1
    cdef list _parse(self, bytes text)
    cdef list _settings(self, bytes name, bytes value)
