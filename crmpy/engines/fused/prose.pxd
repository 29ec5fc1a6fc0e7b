cimport cython

from crmpy.native cimport const_u8p, index, u8s


@cython.final
cdef class Prose:
    cdef readonly u8s text
    cdef readonly index size, blobs, disguised
    cdef index _limit, _unusual_room

    cpdef clear(self)
    cpdef add(self, bytes source, index share)
    cdef add_span(self, const_u8p data, index size, index share)
    cdef index _copy_plain(self, const_u8p data, index size) noexcept
    cdef void _put(self, const unsigned char *word, index size) noexcept
    cdef _put_unusual(self, bytes word)
