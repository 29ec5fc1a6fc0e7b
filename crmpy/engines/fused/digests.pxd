cimport cython

from crmpy.native cimport const_u32s, index, u32s, u64


@cython.final
cdef class DigestTable:
    cdef object _buffer
    cdef const_u32s _entries

    cdef index _row(self, u64 digest) noexcept
    cdef index _find(self, u64 digest) noexcept
    cpdef index get(self, u64 digest) noexcept
    cpdef put(self, u64 digest, bint flag)
    cpdef remove(self, u64 digest)
