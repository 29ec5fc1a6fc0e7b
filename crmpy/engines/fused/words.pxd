cimport cython

from crmpy.engines.hashing cimport Scheme
from crmpy.native cimport const_u8p, index, u8s, u32s, u64, u64s


@cython.final
cdef class Words:
    cdef readonly u64s hashes
    cdef readonly u32s starts, ends
    cdef readonly index count
    cdef const_u8p text
    cdef Scheme _scheme
    cdef u8s _lower, _kinds

    cdef _reserve(self, index size)
    cdef split(self, const_u8p text, index size, bint punctuation)
    cdef index _find_runs(self, index size) noexcept
    cdef bint has(self, u64 word_hash) noexcept
    cdef index first_from(self, index offset) noexcept
