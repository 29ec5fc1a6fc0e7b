cimport cython

from crmpy.native cimport index, u8s


@cython.final
cdef class Prose:
    cdef readonly u8s text
    cdef readonly index size, blobs, disguised
    cdef index _limit, _unusual_room

    cpdef clear(self)
    cpdef add(self, bytes source, index share)
    cdef void _put(self, const unsigned char *word, index size) noexcept
    cdef _put_unusual(self, bytes word)
