from crmpy.engines.batch cimport Features
from crmpy.native cimport f64s, i32s, index, u32s


cdef class Matches:
    cdef readonly index count, classes
    cdef readonly u32s places
    cdef readonly i32s values
    cdef readonly f64s evidence

    cpdef find(self, Features features, object stores)
    cdef reserve(self, index features, index classes)
