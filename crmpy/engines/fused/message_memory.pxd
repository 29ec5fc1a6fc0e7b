cimport cython

from crmpy.engines.fused.sketches cimport Sketch
from crmpy.engines.fused.views cimport Extractor
from crmpy.native cimport f64, index


@cython.final
cdef class MessageMemory:
    cdef Extractor _features
    cdef list _trained, _rings, _sketches
    cdef index _editions[2]

    cdef Sketch _drawn(self, index aspect)
    cpdef label(self)
    cdef bint holds_spam(self) except -1
    cpdef f64 likeness(self, index aspect, bint spam, f64 enough) except -1
