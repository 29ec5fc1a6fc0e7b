cimport cython

from crmpy.native cimport const_u8s, const_u32s, f32, f32s, f64, f64s, index, u32s, u64s
from crmpy.engines.fused.stores.tally cimport Tallies, TallyStore


@cython.final
cdef class Margin:
    cdef readonly TallyStore store, shared_store
    cdef readonly Tallies own, shared
    cdef readonly u32s ends
    cdef readonly f64 length
    cdef readonly bint has_new_structure
    cdef index _label
    cdef const_u32s _totals, _shared_totals
    cdef f32s _votes
    cdef f64s _shares, _lengths, _vote_worth, _weight_worth, _voted
    cdef const_u8s _roles
    cdef readonly f64s parts
    cdef public bint is_passage, doubts_sender, doubts_header

    cpdef locate(self, u64s keys, u32s ends, bint create)
    cpdef f64 total(self, bint spam) noexcept
    cpdef f64 measure(self, index left_out) except? -1
    cpdef f64 score(self, u64s keys, u32s ends) except? -1
    cdef void _take_ends(self, u32s ends) noexcept
    cdef f64 _sum(self, index left_out) noexcept
    cdef bint _counts_only_against(self, index view) noexcept
    cpdef f64 claims_part(self) noexcept
    cdef f64 _part(self, index role) noexcept
    cpdef f64 header_part(self) noexcept
    cpdef f64 text_part(self) noexcept
    cpdef count_each(self, u64s keys, index count)
    cpdef weigh_each(self, u64s keys, index count, f32s worths)
    cdef void _add_shared(self) noexcept
    cdef void _vote(self, index left_out) noexcept
    cdef f64 _set_values(self, index view) noexcept
    cdef f32 _freedom(self, index at) noexcept
    cpdef push(self, f64 step)
