cimport cython

from crmpy.engines.hashing cimport Scheme
from crmpy.native cimport index, u32s, u64s


@cython.final
cdef class Tokens:
    cdef readonly Scheme scheme
    cdef readonly u32s edges
    cdef readonly u64s hashes
    cdef readonly index count
    cdef object _pattern

    cdef _reserve(self, index size)
    cdef index _find_graphic(self, bytes text) except -1
    cdef index _find_matches(self, bytes text) except -1
