cimport cython

from crmpy.engines.fused.sketches cimport Sketch
from crmpy.native cimport const_u8s, const_u32s, f64, index, u32


@cython.final
cdef class SketchRing:
    cdef object _buffer
    cdef const_u32s _words
    cdef const_u8s _bytes
    cdef list _starts
    cdef index _slots

    cpdef add(self, list[Sketch] sketches, u32 serial)
    cpdef remove(self, u32 serial)
    cpdef f64 nearest(self, index aspect, Sketch sketch, f64 enough) except -1
    cpdef list[int] alike(self, index aspect, Sketch sketch, f64 least)
    cdef index count(self) noexcept
