cimport cython

from crmpy.native cimport const_u8p, index, u32, u32p, u32s, u64, u64p, u64s


cdef u32 strnhash(const_u8p token, index size) noexcept nogil
cdef u32 murmur32(const_u8p token, index size) noexcept nogil
cdef u64 murmur64(const_u8p token, index size) noexcept nogil


@cython.final
cdef class Scheme:
    cdef readonly str name, token_hash
    cdef public u64 first_mask, second_mask
    cdef bint _murmur, _wide
    cdef u64 first_factor[5]
    cdef u64 second_factor[5]

    cdef u64 token(self, const_u8p token, index size) noexcept nogil
    cdef tokens(self, bytes text, u32s edges, index count, u64s hashes)
    cdef u64 key(self, u64 first, u64 second) noexcept nogil
    cdef u64 pair(self, u64 current, u64 earlier, index distance) noexcept nogil
    cdef void hash_words(self, const_u8p text, u32p starts, u32p ends, index count, u64p out) noexcept
    cdef void word_keys(self, u64p hashes, index count, u64p out) noexcept
    cdef void pair_keys(self, u64p hashes, index count, u64p out) noexcept
