cimport cython

from crmpy.native cimport index


@cython.final
cdef class Links:
    cdef readonly list targets, hosts
    cdef readonly bint misleads
    cdef index _met, _unwrapped
    cdef bytes _host

    cdef bytes _followed(self, bytes link)
    cdef _note(self, bytes link, bint is_picture)


cpdef bytes host_of(bytes link)
cpdef bytes unwrapped(bytes link)
