cimport cython

from crmpy.native cimport f64


@cython.final
@cython.auto_pickle(True)
cdef class Measurements:
    cdef public f64 margin, origin_likeness, content_likeness, domain_prior
    cdef public bint has_new_structure
    cdef public f64 ham, spam, ham_trained, ham_mailings, ham_margin


cpdef dict plain_terms(Measurements it)
cpdef dict scant_terms(Measurements it)
cpdef dict narrow_terms(Measurements it)
cpdef f64 regression(dict terms, dict weights) except? -1
cpdef f64 plain_pr(Measurements it, dict weights=*) except? -1
cpdef f64 scant_pr(Measurements it, dict weights=*) except? -1
cpdef f64 decide(Measurements it, dict weights=*) except? -1
cpdef f64 squeezed(f64 pr, f64 ceiling, f64 width) noexcept
