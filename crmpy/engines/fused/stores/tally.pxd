cimport cython

from crmpy.native cimport f32, f32s, index, u16s, u32s, u64s


@cython.final
cdef class Tallies:
    cdef readonly u32s place
    cdef readonly u16s spam, ham
    cdef readonly f32s weight, value
    cdef u64s spare
    cdef public index count

    cpdef resize(self, index count)


cdef class TallyStore:
    cpdef locate(self, u64s keys, Tallies tallies, bint create)
    cpdef read(self, Tallies tallies)
    cpdef look_up(self, u64s keys, Tallies tallies)
    cpdef tally(self, Tallies tallies, bint spam, index step)
    cpdef adjust(self, Tallies tallies, f32 step)
    cpdef halve(self, bint spam)
