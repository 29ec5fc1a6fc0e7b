cimport cython

from crmpy.engines.fused.margin cimport Margin
from crmpy.engines.fused.views cimport Extractor
from crmpy.native cimport f64, index


@cython.final
cdef class PassageScorer:
    cdef readonly Margin decider
    cdef readonly bytes passage, suspect
    cdef readonly bint is_aside
    cdef readonly f64 whole, margin, discount
    cdef Extractor _features
    cdef Margin _main, _side
    cdef object _finder

    cpdef measure(self, bint doubts_sender, index label)
    cdef doubt_the_group(self)
    cdef f64 without_claims(self) noexcept
    cpdef bytes shown_passage(self)
    cdef bytes _find(self, list[bytes] texts)
    cdef _try_passages(self, f64 discount)
    cdef _try_asides(self, f64 discount)
    cdef _try(self, bytes passage, bint is_aside, f64 discount)
    cdef bint _decide_by(self, bytes passage, bint is_aside, f64 margin, f64 discount) noexcept
    cdef f64 _measure_passage(self) except? -1
