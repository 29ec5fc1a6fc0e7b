cimport cython

from crmpy.native cimport const_u8p, const_u8s, f64, index, u8s, u32s, u64s


@cython.final
cdef class Sketch:
    cdef u8s bins
    cdef u8s _probe
    cdef u32s _least
    cdef index _used, _more_bins
    cdef tuple _views

    cpdef draw(self, u64s keys, u32s ends)
    cpdef take(self, bytes code)
    cdef void _prepare(self) noexcept
    cdef index _fewest_matches(self, f64 likeness) noexcept
    cdef f64 _likeness(self, const_u8p other) noexcept
    cpdef list[int] alike(self, const_u8s sketches, f64 least)
    cpdef f64 nearest(self, const_u8s sketches, index count, index newest, f64 enough) except -1
