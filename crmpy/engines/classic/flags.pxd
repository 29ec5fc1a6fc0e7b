from crmpy.native cimport const_u8p, index, u32p


cdef index list_flagged(const_u8p flags, index count, u32p places) noexcept
