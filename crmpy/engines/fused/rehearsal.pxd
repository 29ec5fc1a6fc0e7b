cimport cython

from crmpy.engines.fused.margin cimport Margin
from crmpy.native cimport f32, f32s, index, u32s, u64


@cython.final
cdef class Rehearsal:
    cdef readonly f32s strength, slack
    cdef readonly u32s serial, visit, is_copy, clock, calibrated
    cdef u32s _counters, _columns, _ordinal, _records
    cdef index _slots, _stride

    cdef u64 _random(self) noexcept
    cdef index held(self, bint spam) noexcept
    cdef f32 _ease(self, index slot) noexcept
    cdef bint is_recent(self, index slot) noexcept
    cdef index kept(self, bint spam) noexcept
    cdef index first_slot(self, bint spam) noexcept
    cdef index keep(self, Margin margin, bint spam) except -1
    cdef recall(self, index slot, Margin margin)
    cdef index next_in_turn(self, bint spam) noexcept
    cdef index most_needed(self, bint spam) noexcept
    cdef index find(self, bint spam, index serial) noexcept
    cdef drop(self, index slot)
