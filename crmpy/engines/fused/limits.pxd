cimport cython

from crmpy.native cimport f64


@cython.final
cdef class Limits:
    cdef f64 _good, _spam, _width

    cpdef f64 not_good(self, f64 pr) noexcept
    cpdef f64 not_spam(self, f64 pr) noexcept
