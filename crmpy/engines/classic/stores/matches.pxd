from crmpy.engines.batch cimport Features
from crmpy.native cimport f64s, i32s, index, u8s, u32s


cdef class Matches:
    cdef readonly index count, classes
    cdef readonly u8s counted
    cdef readonly u32s places
    cdef readonly i32s values
    cdef readonly f64s evidence

    cdef start(self, index features, index classes)
    cdef find(self, Features features, object stores)
