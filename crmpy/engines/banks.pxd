cimport cython

from crmpy.native cimport index, u32s, u64s


@cython.final
cdef class Banks:
    cdef readonly index count, size
    cdef readonly u32s locations
    cdef u64s _addresses

    cpdef activate(self, u32s places, index features)
