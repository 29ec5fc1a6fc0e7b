cimport cython

from crmpy.engines.batch cimport Features
from crmpy.native cimport f64s, u8, u32s, u64s


@cython.final
cdef class Quantities:
    cdef readonly f64s values
    cdef u64s _addresses
    cdef u32s _locations

    cpdef clear(self)
    cpdef append_to(self, Features batch, u8 kind)
