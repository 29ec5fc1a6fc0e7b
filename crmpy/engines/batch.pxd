cimport cython

from crmpy.native cimport index, u8s, u64s


@cython.final
cdef class Features:
    cdef readonly u64s h1, h2
    cdef readonly u8s kind
    cdef public index count

    cpdef reserve(self, index extra)
