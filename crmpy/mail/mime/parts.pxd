cimport cython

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
