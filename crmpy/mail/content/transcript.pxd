cimport cython

from crmpy.mail.css.structs cimport Box
from crmpy.mail.html.structs cimport Node
from crmpy.mail.text cimport TextWriter
from crmpy.native cimport const_u8p, i32, index, u8, u32p


@cython.final
cdef class Transcript:
    cdef TextWriter seen, _unseen
    cdef list _changes
    cdef u8 _reason
    cdef bytearray _counters
    cdef u32p _amounts

    cdef void add_gap(self, u8 gap, Box box) noexcept
    cdef i32 add(self, const_u8p text, index size, Box box) except -1
    cdef index _fitting(self, const_u8p text, index size, Box box) noexcept
    cdef i32 _write(self, const_u8p text, index size, u8 reason, bint keeps_lines) except -1
    cdef i32 add_unseen(self, bytes text, u8 reason) except -1
    cdef i32 add_unrendered(self, Node top) except -1
