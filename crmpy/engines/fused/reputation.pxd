cimport cython

from crmpy.engines.fused.margin cimport Margin
from crmpy.engines.fused.views cimport Extractor
from crmpy.native cimport f64, index, u64s


@cython.final
cdef class SenderReputation:
    cdef readonly index state
    cdef readonly bint has_changed, is_stranger, sends_both, has_good_record
    cdef readonly bint is_correspondent, is_reply
    cdef readonly f64 domain_prior
    cdef Extractor _features
    cdef Margin _margin
    cdef list _layers
    cdef u64s _asked, _keys

    cpdef look_up(self)
    cpdef write(self, index state)
    cdef bint _has_sender(self) noexcept
    cdef index _ham(self, index asked) noexcept
    cdef index _spam(self, index asked) noexcept
    cdef index _own_count(self, index asked, bint spam) noexcept
    cdef index _record(self, index identity) except -1
    cdef bint _is_junked(self, index identity) except -1
    cdef f64 _domain_prior(self, index record) except? -1
    cdef f64 _log_ratio(self, index standing) except? -1
    cdef index _look_up_contacts(self) except -1
