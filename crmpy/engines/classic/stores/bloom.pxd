cimport cython

from crmpy.engines.batch cimport Features
from crmpy.native cimport const_u32s, index, u8p, u64, u64s


@cython.final
cdef class BloomFilter:
    cdef u64s _words
    cdef u64 _shift

    cdef add_table(self, const_u32s table, index stride)
    cdef void sift(self, Features features, u8p flags) noexcept
