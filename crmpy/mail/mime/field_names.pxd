cimport cython

from crmpy.native cimport const_u8p, index, u32, u64


@cython.final
cdef class FieldName:
    cdef bytes name, _spelling
    cdef u64 key, _first, _last
    cdef index _size
    cdef u32 shown_bit
    cdef bint is_from_arrival, is_senders, is_encoding, describes_part, is_usual, is_list_aid, is_time


cdef FieldName field_name(const_u8p spelling, index size)
