# The C types that compiled modules annotate with. typings/ tells mypy what they mean.

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

ctypedef uint8_t u8
ctypedef uint16_t u16
ctypedef uint32_t u32
ctypedef uint64_t u64
ctypedef int16_t i16
ctypedef int32_t i32
ctypedef int64_t i64
ctypedef float f32
ctypedef double f64
ctypedef Py_ssize_t index

ctypedef uint8_t[::1] u8s
ctypedef uint16_t[::1] u16s
ctypedef uint32_t[::1] u32s
ctypedef uint64_t[::1] u64s
ctypedef int32_t[::1] i32s
ctypedef float[::1] f32s
ctypedef double[::1] f64s

ctypedef const uint8_t[::1] const_u8s
ctypedef const uint16_t[::1] const_u16s
ctypedef const uint32_t[::1] const_u32s
ctypedef const uint64_t[::1] const_u64s
ctypedef const uint8_t *const_u8p
ctypedef const uint64_t *const_u64p
ctypedef uint8_t *u8p
ctypedef uint64_t *u64p
ctypedef uint32_t *u32p

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void *address) noexcept nogil
    int trailing_zeros "__builtin_ctzll"(unsigned long long word) noexcept nogil
    int leading_zeros "__builtin_clzll"(unsigned long long word) noexcept nogil
