cimport cython

from crmpy.native cimport const_u8p, i32, index, u8, u8p, u32


@cython.final
cdef class TextWriter:
    cdef bytearray _buffer
    cdef u8p _out
    cdef index size, _line_start, _marks
    cdef u8 _gap
    cdef bint quoted

    cdef i32 reserve(self, index size) except -1
    cdef void add_gap(self, u8 gap) noexcept
    cdef i32 add(self, const_u8p data, index size, bint keeps_lines) except -1
    cdef inline void _close_gap(self) noexcept
    cdef index _add_character(self, const_u8p data, index size) noexcept
    cdef index line_size(self) noexcept
    cdef bytes since(self, index start)


cdef bytearray workspace(index size)
cdef bytes lowered(const_u8p data, index size)
cpdef bytes without_filler(bytes text)
cpdef bytes byte_set(bytes members)
cpdef bytes without_bytes(bytes text, bytes unwanted)
