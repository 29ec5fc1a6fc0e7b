from crmpy.native cimport const_u8p, index, u8p, u32


cdef index put_character(u32 code, u8p out) noexcept
cdef index unescape(const_u8p data, index size, u8p out, bint in_attribute) except -1
