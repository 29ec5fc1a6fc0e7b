cimport cython

from crmpy.mail.work cimport Work
from crmpy.native cimport index


@cython.final
cdef class Part:
    cdef readonly bytes source, inner, media_type, opens_as, encoding, name, charset, boundary
    cdef readonly index head, start, end
    cdef readonly dict fields
    cdef readonly list children
    cdef readonly tuple preamble, epilogue
    cdef readonly bint is_attachment, is_cut, joins_lines

    cpdef set_name(self, bytes name)
    cpdef bytes parameter(self, bytes name)
    cpdef bytes content(self)


@cython.final
cdef class PartFinder:
    cdef readonly list faults
    cdef Work _work
    cdef index _count

    cdef _open(self, Part part, index depth)
    cdef bint _is_spent(self) noexcept
    cdef bint _is_encoded(self, Part part) except -1
    cdef _split(self, Part part, index start, index end, index depth)
    cdef index _delimiter(self, bytes source, bytes boundary, index at, index end) except -1
    cdef Part _child(self, Part parent, index head, index end, index depth)
