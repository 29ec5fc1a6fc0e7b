cimport cython

from crmpy.engines.batch cimport Features
from crmpy.native cimport index, u32s, u64, u64s


@cython.final
cdef class Presence:
    cdef readonly u32s places
    cdef object _words, _version
    cdef index _stride, _asked
    cdef u64s _bits
    cdef u64 _shift

    cdef index sift(self, Features features, object version) except -1
    cdef _scan(self)
