cimport cython

from crmpy.native cimport index, u32, u32s, u64, u64s


@cython.final
cdef class NameTable:
    cdef u64s _names
    cdef u32s _values
    cdef u64 _mask

    cdef inline index _slot(self, u64 name) noexcept
    cpdef add(self, bytes words, u32 value)
    cdef u32 find(self, u64 name) noexcept
