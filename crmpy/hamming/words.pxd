from crmpy.native cimport const_u64s, index, u32s, u64

cpdef u64 draw(u64 seed, u64 count) noexcept nogil
cpdef select(const_u64s addresses, index banks, index width, index bank_size, u32s locations)
