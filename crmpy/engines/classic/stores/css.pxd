cimport cython

from crmpy.native cimport const_u32s, index, u32, u32s, u64


cdef class Table:
    cdef readonly str name, classifier
    cdef readonly index size, stride, first_slot, documents_at, total_at
    cdef readonly bint microgroom, unique
    cdef readonly object cells, buckets
    cdef const_u32s _cells, _buckets
    cdef u32s _homes, _stragglers

    cdef _make_room(self, index count)
    cdef u32 _counter(self, index at, u32 mark)
    @cython.final
    cdef u32 value_of(self, u32 h1, u32 h2) noexcept
    cdef u64 counters(self) noexcept
    @cython.final
    cdef u32 _walk(self, index home, u32 h1, u32 h2) noexcept
