cimport cython

from crmpy.engines.fused.decision cimport Measurements
from crmpy.engines.fused.limits cimport Limits
from crmpy.engines.fused.margin cimport Margin
from crmpy.engines.fused.message_memory cimport MessageMemory
from crmpy.engines.fused.passage_scorer cimport PassageScorer
from crmpy.engines.fused.reputation cimport SenderReputation
from crmpy.engines.fused.views cimport Extractor
from crmpy.native cimport f64


@cython.final
cdef class Scorer:
    cdef readonly Extractor features
    cdef readonly PassageScorer passages
    cdef readonly SenderReputation sender
    cdef readonly MessageMemory memory
    cdef readonly f64 good_threshold, spam_threshold, odds, limited
    cdef readonly Measurements measurements
    cdef readonly str limit
    cdef Margin _whole, _site
    cdef object _own, _shared
    cdef Limits _limits

    cpdef Measurements measure(self)
    cdef str _why_not_good(self)
    cdef str _why_not_spam(self)
    cdef bint _is_contested(self, bint spam) except -1
