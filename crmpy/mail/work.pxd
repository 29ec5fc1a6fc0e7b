cimport cython

from crmpy.native cimport index


@cython.final
cdef class Work:
    cdef public index left
